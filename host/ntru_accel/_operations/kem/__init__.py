"""The HPS and HRSS key encapsulation."""
