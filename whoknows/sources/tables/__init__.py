"""Tables of posts, as helpdesks, forums and databases export them."""
