"""Events, stages and resilience metrics of a curve.

Below `measure`, everything takes arrays: rising times, and finite values of which higher is better.
"""
