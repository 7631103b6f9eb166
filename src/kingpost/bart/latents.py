"""The Gibbs steps that follow the trees: probit latents, and the noise of a regression."""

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
    u32,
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
    for row in range(sign.size):
        fit = latent[row] - residual[row] - f32(shift)
        margin = sign[row] * fit
        limited = abs(margin) if abs(margin) < f32(TAIL_LIMIT) else f32(TAIL_LIMIT)
        tail = normal_tail(limited)
        allowed = f32(1) - tail if margin > 0 else tail
        barred = tail if margin > 0 else f32(1) - tail
        bits = hash_row(key, row)
        u = (f32(bits) + f32(0.5)) * f32(2.0**-32)
        rest = (f32(u32(~bits)) + f32(0.5)) * f32(2.0**-32)
        noise = -normal_quantile(u * allowed, rest + u * barred)
        # Past the limit, overshoot zero as a row at the limit would.
        noise += f32(0) if margin > 0 else -margin - limited
        residual[row] = sign[row] * noise
        latent[row] = fit + sign[row] * noise


@part
def draw_variance(chain: Chain, prior: Prior, n_rows: int) -> float:
    """Add the shift to the residuals, and draw their variance under a scaled inverse-χ² prior."""
    residual, shift, squares = chain.residual, chain.scalars[0]["shift"], 0.0
    for row in range(n_rows):
        residual[row] += f32(shift)
        squares += residual[row] * residual[row]
    squares += prior.noise_degrees * prior.noise_scale
    return squares / chi_square(chain.stream, prior.noise_degrees + n_rows)
