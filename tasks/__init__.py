"""One Prefect task for each stage. Each makes one call to the library, and its value is stored."""
