"""CT: from headers to ordered stacks of slices, whose pixels are decoded only when needed."""
