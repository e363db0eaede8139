"""What the review page is made of: its data, and under ``assets`` its markup and scripts."""
