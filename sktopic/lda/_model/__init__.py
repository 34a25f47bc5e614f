"""The published model: E-step, M-step, losses, DPP prior and EM. It imports no stage.

Equation numbers are those of Chang Liu's thesis on DPP-MedLDA (Tsinghua University, 2014).
"""
