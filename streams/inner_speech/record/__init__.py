"""The local record: what `gateway --local` has taken, in one user's own folder."""
