"""Work below the stage: single passes, traces, comparisons and bisection."""
