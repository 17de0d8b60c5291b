"""Long-lived Ray Train workers, and the scheduling of trials onto them."""
