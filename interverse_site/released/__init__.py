"""Released names that the product no longer uses, under their old paths. Nothing else imports them."""
