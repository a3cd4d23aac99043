"""From whole pictures to regions: cells, patches and sliding windows."""
