package process

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// The range lies below those from which kernels pick ephemeral ports, so no outgoing connection can take a port
// between its reservation and the child's listen.
const (
	firstPort = 15000
	portCount = 15000
)

// Port is a TCP port set aside for a child process.
type Port struct {
	Number int
	// The UDP port of the same number is the lock: other sandboxes see it, and it goes when its holder dies.
	lock net.PacketConn
}

// ReservePort finds a free TCP port, and keeps every other caller on this machine off it until Release.
func ReservePort() (*Port, error) {
	var err error
	for range 100 {
		p := &Port{Number: firstPort + rand.IntN(portCount)}
		if p.lock, err = net.ListenPacket("udp", p.Address()); err != nil {
			continue
		}
		var probe net.Listener
		if probe, err = net.Listen("tcp", p.Address()); err != nil {
			p.Release()
			continue
		}
		return p, probe.Close()
	}
	return nil, fmt.Errorf("finding a free port: %w", err)
}

// String returns the port's number.
func (p *Port) String() string { return strconv.Itoa(p.Number) }

// Address returns host:port on the loopback interface.
func (p *Port) Address() string { return "127.0.0.1:" + p.String() }

// Release gives the port up.
func (p *Port) Release() { _ = p.lock.Close() }
