"""Plans a sweep's trials from a spec, runs them on Ray Tune and Ray Train, and stores a record."""
