"""Reading the CASE expressions in SQL that someone else wrote, or edited."""
