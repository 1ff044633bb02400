"""Totals of compounds, layers and amounts over shared causes, by the fast Fourier transform."""
