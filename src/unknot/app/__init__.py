"""The whole analysis by point and click, in a browser on the user's own machine."""
