greeting: This is staging. It is managed by tend.
