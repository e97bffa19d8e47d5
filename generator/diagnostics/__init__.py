"""Problems as data: each has a place, a stable code and a message."""
