"""Naming boxes from their sizes and how they are arranged."""

from spatial_context.context.bank.bank_store import Bank
from spatial_context.context.labeller import Labeller
from spatial_context.context.labels.vocabulary import BUILTIN_CLASSES, builtin_class
from spatial_context.context.parameters import ContextParameters

__all__ = ["BUILTIN_CLASSES", "Bank", "ContextParameters", "Labeller", "builtin_class"]
