"""Former names."""  # TRANSITIONAL: the whole file.

from unknot.output.charts import scatter

Variable, Cloud, clouds = scatter.AxisData, scatter.Scatter, scatter.scatterplots
