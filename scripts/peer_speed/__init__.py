"""Times Kyutai's `moshi` package for `npm run bench`."""
