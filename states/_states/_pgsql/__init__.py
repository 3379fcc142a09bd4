"""What the pgsql states are made of. The underscore keeps Salt from loading this as a state module."""
