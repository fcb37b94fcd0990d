"""Where the pickles of release 0.1.0 look for a profile's results."""

from ._notebook.profile import Profile, Record, Total

__all__ = ["Profile", "Record", "Total"]
