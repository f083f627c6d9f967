"""OUT on disk or on S3: paths, fingerprints, atomic files, parts and manifests."""
