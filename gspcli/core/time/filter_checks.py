"""Plans a filter over nodes and time, and checks the kernel for errors that its samples do not show."""

from dataclasses import replace

import numpy as np

from gspcli.core.filters import rounding
from gspcli.core.filters.breakpoints import add_breakpoints
from gspcli.core.filters.kernels import Kernel
from gspcli.core.filters.method import ROUNDING, Accuracy, Filter, Job
from gspcli.core.linalg import costs
from gspcli.core.time.filters import JointSpectrum, plan_jointly


def plan_checked_joint_filter(joint: JointSpectrum, kernel: Kernel, accuracy: Accuracy) -> Filter:
    """Return the filter of `plan_jointly`, whose error includes what narrow features and cancellation add.

    Raises
    ------
    AccuracyError
        If that error exceeds the tolerance.
    """
    kernel = add_breakpoints(kernel, joint)
    if not kernel.is_sampling_reliable and accuracy.method != "exact":
        if accuracy.needs_series or joint.basis_seconds > costs.PATIENCE:
            raise rounding.build_sampling_error(kernel)
        accuracy = replace(accuracy, method="exact")
    planned = plan_jointly(joint, kernel, accuracy)
    job = Job(joint, kernel, accuracy, joint.timeline.columns.size)
    error = planned.error
    if planned.method == "exact":
        error = max(error, _estimate_gain_change(joint, job))
    elif planned.method == "polynomial":
        error = max(error, ROUNDING * rounding.estimate_cancellation(job))
    if error > max(job.tol, planned.error):
        raise rounding.build_rounding_error(job, error)
    return replace(planned, error=error)


def _estimate_gain_change(joint: JointSpectrum, job: Job) -> float:
    """Return the largest relative change of a gain within the rounding error of its joint frequency."""
    top = float(joint.frequencies(slice(-1, None)).max())
    frequency_error = max(joint.graph.basis().residual, ROUNDING) * top
    if job.kernel.is_sampling_reliable:  # most kernels are nowhere steep, which far fewer points can show
        points = np.r_[np.linspace(0, top, 4097), frequency_error, np.clip(job.kernel.landmarks, 0, top)]
        change = rounding.estimate_gain_change(job, points, frequency_error)
        if change <= job.tol / 10:
            return change
    return rounding.estimate_gain_change(job, joint.frequencies().ravel(), frequency_error)
