"""Files that trackers, chats, forums and databases export."""
