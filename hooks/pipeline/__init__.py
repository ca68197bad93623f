"""The worker: from spooled events to stored records."""
