package move

import (
	"testing"
	"time"
)

func TestATollFallsWithAgeAndEnds(t *testing.T) {
	now := time.Now().Truncate(24 * time.Hour)
	weekAgo := now.Add(-7 * 24 * time.Hour)
	for name, test := range map[string]struct {
		age    time.Duration
		change func(*poolState)
		want   float64
	}{
		"a new pod":                      {want: 1},
		"one from a clock that is ahead": {age: -time.Minute, want: 1},
		"after half a day":               {age: 12 * time.Hour, want: 1},
		"after two days":                 {age: 48 * time.Hour, want: 0.25},
		"after three days":               {age: 72 * time.Hour},
		"a short interval":               {12 * time.Hour, func(p *poolState) { p.Interval = time.Minute }, 0.5},
		"a long interval adds nothing":   {48 * time.Hour, func(p *poolState) { p.Interval = time.Hour }, 0.25},
		"no interval":                    {change: func(p *poolState) { p.Interval = 0 }},
		"a pod from before repack":       {age: time.Minute, change: func(p *poolState) { p.since = now }},
		"a pool that has made no move":   {change: func(p *poolState) { p.last = time.Time{} }},
		"a pool that can make none":      {change: func(p *poolState) { p.steerable = false }},
	} {
		state := &poolState{steerable: true, since: weekAgo, last: weekAgo}
		state.Interval = 2 * time.Minute
		if test.change != nil {
			test.change(state)
		}
		tracker := &Tracker{pools: map[string]*poolState{"p": state}}
		if got := tracker.tariffOf("p").share(now.Add(-test.age), now); got != test.want {
			t.Errorf("%s: the share is %v, want %v", name, got, test.want)
		}
	}
}
