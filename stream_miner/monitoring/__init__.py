"""What a long-running command says about itself: metrics, health and logs."""
