"""The Gibbs steps that follow the trees: probit latents, and the noise of a regression."""

import numpy as np

from kingpost.bart.state import Chain, Prior
from kingpost.kernels.jit import part
from kingpost.kernels.random import (
    TAIL_LIMIT,
    Stream,
    chi_square,
    f32,
    hash_row,
    next_word,
    normal_quantile,
    normal_tail,
)
from kingpost.runtime.arrays import Singles


@part
def draw_latents(
    sign: Singles, latent: Singles, residual: Singles, shift: float, stream: Stream
) -> None:
    """Redraw each latent as fit + N(0, 1), on its label's side of zero (Albert and Chib).

    On entry the fit is `latent - (residual + shift)`; on return it is `latent - residual`.
    """
    key = next_word(stream)
    # In three passes, since one would be too long a chain for the processor to overlap its rows.
    for row in range(sign.size):
        latent[row] = fit = latent[row] - residual[row] - f32(shift)
        residual[row] = normal_tail(abs(fit) if abs(fit) < f32(TAIL_LIMIT) else f32(TAIL_LIMIT))
    for row in range(sign.size):
        tail, is_right = residual[row], sign[row] * latent[row] > 0
        allowed, barred = (f32(1) - tail, tail) if is_right else (tail, f32(1) - tail)
        bits = hash_row(key, row)
        u = (f32(bits) + f32(0.5)) * f32(2.0**-31)
        rest = (f32(np.int32(bits ^ 0x7FFFFFFF)) + f32(0.5)) * f32(2.0**-31) + u * barred
        residual[row] = -u * allowed if u * allowed < rest else rest
    for row in range(sign.size):
        # Past the limit, overshoot zero as a row at the limit would.
        beyond = -sign[row] * latent[row] - f32(TAIL_LIMIT)
        noise = (beyond if beyond > 0 else f32(0)) - normal_quantile(residual[row])
        residual[row] = sign[row] * noise
        latent[row] += sign[row] * noise


@part
def draw_variance(chain: Chain, prior: Prior, n_rows: int) -> float:
    """Add the shift to the residuals, and draw their variance under a scaled inverse-χ² prior."""
    residual, shift, squares = chain.residual, chain.scalars[0]["shift"], 0.0
    for row in range(n_rows):
        residual[row] += f32(shift)
        squares += residual[row] * residual[row]
    squares += prior.noise_degrees * prior.noise_scale
    return squares / chi_square(chain.stream, prior.noise_degrees + n_rows)
