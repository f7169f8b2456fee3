package main

import (
	"math"
	"slices"
	"strconv"
)

// sample is the amounts that a type has of some things, and its price.
type sample struct {
	amounts []float64
	hourly  float64
}

// fitFamily prefers a single rate per vCPU, which is how AWS prices most families, and carries over to new sizes.
func fitFamily(samples []sample) []float64 {
	var perVCPU []float64
	for _, s := range samples {
		perVCPU = append(perVCPU, s.hourly/s.amounts[0])
	}
	slices.Sort(perVCPU)
	simple, full := []float64{rounded(perVCPU[len(perVCPU)/2]), 0, 0}, fit(samples)
	if meanError(samples, simple) <= meanError(samples, full)+0.002 {
		return simple
	}
	return full
}

// fit finds the non-negative rates with the least squared relative error, by coordinate descent.
func fit(samples []sample) []float64 {
	n := len(samples[0].amounts)
	gram, target := make([]float64, n*n), make([]float64, n)
	for _, s := range samples {
		for i, a := range s.amounts {
			target[i] += a / s.hourly
			for j, b := range s.amounts {
				gram[i*n+j] += a * b / (s.hourly * s.hourly)
			}
		}
	}
	rates := make([]float64, n)
	for range 5000 {
		for i := range rates {
			residual := target[i]
			for j, rate := range rates {
				residual -= gram[i*n+j] * rate
			}
			if gram[i*n+i] > 0 {
				rates[i] = max(0, rates[i]+residual/gram[i*n+i])
			}
		}
	}
	for i, rate := range rates {
		rates[i] = rounded(rate)
	}
	return rates
}

// rounded keeps five significant digits, and nothing of a rate too small to matter.
func rounded(rate float64) float64 {
	if rate < 1e-7 {
		return 0
	}
	rate, _ = strconv.ParseFloat(strconv.FormatFloat(rate, 'g', 5, 64), 64)
	return rate
}

func relativeErrors(samples []sample, rates []float64) (errs []float64) {
	for _, s := range samples {
		var estimate float64
		for i, amount := range s.amounts {
			estimate += amount * rates[i]
		}
		errs = append(errs, math.Abs(estimate/s.hourly-1))
	}
	return errs
}

func meanError(samples []sample, rates []float64) (mean float64) {
	for _, e := range relativeErrors(samples, rates) {
		mean += e / float64(len(samples))
	}
	return mean
}
