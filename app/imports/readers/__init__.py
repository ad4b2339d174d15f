"""Files as people hold them, turned into stations and readings."""
