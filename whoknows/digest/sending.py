"""Sending plain text through Apprise."""


def send(address: str, title: str, text: str) -> bool:
    """True if the service took the message."""
    import apprise

    services = apprise.Apprise()
    return services.add(address) and bool(services.notify(text, title, body_format="text"))
