"""Summary, plan, codes: the only place that decides labels, bins and gaps."""
