"""Where things are kept: the comment log, releases and the work folder."""
