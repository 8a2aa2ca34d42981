"""The statistics of an animal's daily rhythm. An hour that was not watched is left out of each."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cagewatch.behavior.activity import BIN_S, BINS_A_DAY, Activity
from cagewatch.behavior.lights import DAY_S, HOUR_S, Lights
from cagewatch.values import Array

SPARED_HOURS = 2  # So many hours of the day may be missing from all days, as when the cage is tended daily.
DAYS_FOR_STABILITY, DAYS_FOR_PERIOD = 3, 5
PERIODS_H = np.arange(1800, 3001) / 100
FALSE_PERIODS = 0.01  # The chance that an animal without a rhythm is given a period.
HOURS_AT_ONCE = 500  # The periodogram's memory is hours times periods, so more hours take it in parts.
MOST_ALIKE = 0.8  # The correlation of adjacent hours that is allowed for.
ONSET_BINS = 6 * HOUR_S // BIN_S


class Rhythm(NamedTuple):
    """NaN is unknown. Levels are distance per hour; times are hours on the clock, or zeitgeber time."""

    watched_days: float = 0.0
    hidden_share: float = math.nan
    interdaily_stability: float = math.nan
    intradaily_variability: float = math.nan
    l5: float = math.nan
    l5_start_h: float = math.nan
    m10: float = math.nan
    m10_start_h: float = math.nan
    relative_amplitude: float = math.nan
    period_h: float = math.nan
    onset_h: float = math.nan
    onset_zt_h: float = math.nan
    dark_share: float = math.nan


def rhythm(activity: Activity, lights: Lights) -> Rhythm:
    if not len(activity.start_s):
        return Rhythm()
    watched_s = activity.watched_s.sum()
    found = {"watched_days": watched_s / DAY_S, "hidden_share": activity.hidden_s.sum() / watched_s}
    clock_s = activity.clock_s(lights)
    # Hours start when the clock's do, but are counted as they pass: a 25 h day has 25.
    passed_h = (activity.start_s + (clock_s[0] - activity.start_s[0]) % HOUR_S) // HOUR_S
    hours, first, index = np.unique(passed_h, return_index=True, return_inverse=True)
    rates = activity.rates(index, len(hours), HOUR_S)
    known = np.isfinite(rates)
    hours, rates, of_day = hours[known], rates[known], (clock_s[first][known] // HOUR_S % 24).astype(int)
    days = np.sort(np.bincount(of_day, minlength=24))[SPARED_HOURS]
    if days:
        with np.errstate(invalid="ignore"):  # 0 / 0 is unknown: a mean of nothing, or no activity at all.
            profile = _means(of_day, rates)
            day = activity.rates((clock_s % DAY_S // BIN_S).astype(int), BINS_A_DAY, BIN_S)
            varies = np.ptp(rates) > 1e-9 * rates.max()
            found |= _extremes(profile, timed=activity.dated and varies)
            if activity.dated:
                found["dark_share"] = _dark_share(day, lights)
            if activity.dated and varies:
                found["onset_h"] = _onset_h(day)
                found["onset_zt_h"] = (found["onset_h"] - lights.on_h) % 24
            if varies and days >= DAYS_FOR_STABILITY:
                found |= _stability(hours, rates, of_day, profile)
            if varies and days >= DAYS_FOR_PERIOD:
                found["period_h"] = _period_h(hours, rates)
    return Rhythm(**{name: float(value) for name, value in found.items()})


def _means(of_day: Array, values: Array) -> Array:
    return np.bincount(of_day, values, 24) / np.bincount(of_day, minlength=24)


def _running_means(day: Array, length: int) -> Array:
    """Of the known values from each place on, round the clock."""
    return np.nanmean(sliding_window_view(np.r_[day, day[: length - 1]], length), axis=1)


def _extremes(profile: Array, timed: bool) -> dict[str, float]:
    fives, tens = _running_means(profile, 5), _running_means(profile, 10)
    l5, m10 = fives.min(), tens.max()
    starts = {"l5_start_h": float(fives.argmin()), "m10_start_h": float(tens.argmax())} if timed else {}
    return {"l5": l5, "m10": m10, "relative_amplitude": (m10 - l5) / (m10 + l5), **starts}


def _stability(hours: Array, rates: Array, of_day: Array, profile: Array) -> dict[str, float]:
    """Each hour of the day weighs the same in the variance, so that gaps at night do not tilt it."""
    variance = np.nanmean(_means(of_day, (rates - np.nanmean(profile)) ** 2))
    changes = np.diff(rates)[np.diff(hours) == 1]
    return {
        "interdaily_stability": np.nanvar(profile) / variance,
        "intradaily_variability": np.square(changes).sum() / len(changes) / variance,
    }


def _dark_share(day: Array, lights: Lights) -> float:
    """Of the average day, so that it does not matter how many days and how many nights were watched."""
    dark = lights.dark_at((np.arange(BINS_A_DAY) + 0.5) * BIN_S / HOUR_S)
    in_dark, in_light = (np.nansum(day[at]) / np.isfinite(day[at]).sum() * at.sum() for at in (dark, ~dark))
    return in_dark / (in_dark + in_light)


def _onset_h(day: Array) -> float:
    """Where the six hours after most exceed the six before. The root keeps one burst from deciding."""
    after = _running_means(np.sqrt(day), ONSET_BINS)
    return int(np.argmax(after - np.roll(after, ONSET_BINS))) * BIN_S / HOUR_S


def _period_h(hours: Array, rates: Array) -> float:
    """The peak of the Lomb-Scargle periodogram, which needs no filling of gaps, if it is not chance."""
    from scipy.signal import lombscargle

    passed_h, levels = hours - hours[0], np.sqrt(rates)
    parts = np.array_split(2 * np.pi / PERIODS_H, 1 + len(hours) // HOURS_AT_ONCE)
    power = np.concatenate(
        [lombscargle(passed_h, levels, part, normalize=True, floating_mean=True) for part in parts]
    )
    peak = int(power.argmax())
    if peak in (0, len(PERIODS_H) - 1):
        return math.nan
    # Bursts make neighbouring hours alike, so they count as fewer.
    turn = 2 * np.pi * passed_h / PERIODS_H[peak]
    wave = np.c_[np.cos(turn), np.sin(turn), np.ones(len(turn))]
    rest = levels - wave @ np.linalg.lstsq(wave, levels)[0]
    alike = np.clip((rest[1:] * rest[:-1])[np.diff(hours) == 1].sum() / (rest @ rest), 0, MOST_ALIKE)
    independent = len(hours) * (1 - alike) / (1 + alike)
    tries = 1 + len(hours) * (1 / PERIODS_H[0] - 1 / PERIODS_H[-1]) * math.sqrt(independent * power[peak] / 2)
    chance = tries * max(1 - power[peak], 0) ** ((independent - 3) / 2)
    return PERIODS_H[peak] if chance < FALSE_PERIODS else math.nan
