"""Stereo samples become the windowed frames of a spectrogram in one pass; NumPy does the FFT."""

import numpy as np
import plica

RATE, LENGTH, HOP = 16000, 400, 160

time = np.arange(10 * RATE) / RATE
samples = (20000 * np.sin(2 * np.pi * time[:, None] * [440, 1000])).astype(np.int16)

taper = np.hanning(LENGTH).astype(np.float32) / 32768
with plica.fuse():  # NumPy leaves `samples` and `taper` alone meanwhile.
    channels = plica.asarray(samples).T.pad([(0, 0), (LENGTH // 2, LENGTH // 2)], "reflect")
    frames = np.asarray(channels.window(1, LENGTH, HOP).astype(plica.float32) * taper)
power = np.abs(np.fft.rfft(frames)) ** 2

print("frames", frames.shape, "peak at", power.mean(1).argmax(1) * RATE // LENGTH, "Hz")
