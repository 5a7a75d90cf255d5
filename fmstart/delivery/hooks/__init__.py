"""What a harness calls: eligibility, routing by source, the nudge and pages."""
