"""`track` for many videos: each becomes a part, in a process of its own, and the parts are joined."""
