"""Dropping terms until no VIF is above a limit."""
