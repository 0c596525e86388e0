"""Study files, planning, the store and the jobs that Snakemake runs."""
