package dataplane

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
)

// maxDatagram is the most that UDP carries.
const maxDatagram = 1 << 16

// ServeStream hands each TCP connection for a target to a function, and closes it when that returns.
func (n *Network) ServeStream(target netip.AddrPort, handle func(net.Conn)) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return net.ErrClosed
	}
	socket, err := ListenStream(localhost, handle)
	if err != nil {
		return fmt.Errorf("listen for target %s: %w", target, err)
	}
	n.stop(target)
	n.listeners[target] = listener{endpoint: socket.Addr().(*net.TCPAddr).AddrPort(), socket: socket, server: &http.Server{}} //nolint:gosec // it never serves
	return nil
}

// ServeDatagrams answers each UDP datagram for a target, unless the function gives nil. It lasts as long as the network.
func (n *Network) ServeDatagrams(target netip.AddrPort, answer func([]byte) []byte) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return net.ErrClosed
	}
	socket, err := ListenDatagrams(localhost, func(_ netip.AddrPort, datagram []byte) []byte { return answer(datagram) })
	if err != nil {
		return fmt.Errorf("listen for target %s: %w", target, err)
	}
	if before := n.datagrams[target]; before != nil {
		_ = before.Close()
	}
	n.datagrams[target] = socket
	return nil
}

// DialDatagrams connects to the loopback socket that takes a target's datagrams.
func (n *Network) DialDatagrams(target netip.AddrPort) (net.Conn, error) {
	n.mu.Lock()
	socket := n.datagrams[target]
	n.mu.Unlock()
	if socket == nil {
		return nil, fmt.Errorf("nothing on loopback stands in for target %s", target)
	}
	return net.DialUDP("udp", nil, socket.LocalAddr().(*net.UDPAddr))
}

// ListenStream handles connections to a free port of a loopback address, until the socket is closed.
func ListenStream(address netip.Addr, handle func(net.Conn)) (*net.TCPListener, error) {
	socket, err := bind(netip.AddrPortFrom(address, 0))
	if err != nil {
		return nil, err
	}
	go func() {
		for client, err := socket.Accept(); err == nil; client, err = socket.Accept() {
			go func() {
				defer client.Close()
				handle(client)
			}()
		}
	}()
	return socket, nil
}

// ListenDatagrams does the same for datagrams, and sends back what the function gives, if anything.
func ListenDatagrams(address netip.Addr, answer func(from netip.AddrPort, datagram []byte) []byte) (*net.UDPConn, error) {
	if !address.IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address", address)
	}
	socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(address, 0)))
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			datagram := make([]byte, maxDatagram)
			size, from, err := socket.ReadFromUDPAddrPort(datagram)
			if err != nil {
				return
			}
			go func() {
				if reply := answer(from, datagram[:size]); reply != nil {
					_, _ = socket.WriteToUDPAddrPort(reply, from) // UDP promises no delivery
				}
			}()
		}
	}()
	return socket, nil
}
