project: willibald

parameters:
  data: /Volumes/willibald/raw/Willibald-Data  # a clone of ddvug/Willibald-Data
  period: "1"  # the files are named by period, and carry no date
