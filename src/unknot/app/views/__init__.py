"""The page as a function of the workspace. A view changes nothing, but may ask for a job."""
