"""What a person does on the page."""

import io
import shlex

import numpy as np
from PIL import Image

from spatial_context.cli.main import main

TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def settled(page):
    page.evaluate(TWO_FRAMES)
    page.wait_for_selector("body[aria-busy=false]")


def view(page):
    settled(page)
    shot = page.locator(".view:visible").screenshot()
    return np.asarray(Image.open(io.BytesIO(shot))).astype(int)


def type_into(page, selector, text):
    page.fill(selector, text)
    page.keyboard.press("Enter")


def save_and_learn(page, monkeypatch, downloads):
    """Runs the command that the page shows, as it is, in the folder of the download."""
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(downloads / download.value.suggested_filename)
    program, *arguments = shlex.split(page.inner_text("#saved-command"))
    page.click("#saved .primary")
    with monkeypatch.context() as patch:
        patch.chdir(downloads)
        assert (program, main(arguments)) == ("spatial-context", 0)
