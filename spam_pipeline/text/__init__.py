"""Label-free measures of an item's posts."""
