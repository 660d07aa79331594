// Package dataplane serves real HTTP and HTTPS on loopback, routed by any function, and plain TCP and UDP.
// It never dials a target's own address: upstream connections go through a Network.
package dataplane

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/loadline-io/loadline/model"
	"github.com/loadline-io/loadline/providers"
)

// highPortOffset turns 80 into 8080, and 443 into 8443.
const highPortOffset = 8000

var localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// Site is what one balancer does with requests. Its functions are called concurrently.
type Site struct {
	Route func(model.Request) providers.Answer
	// Certificate looks up a server name. Where it is nil or gives nil, a self-signed one is used.
	Certificate func(port model.Port, serverName string) *tls.Certificate
	// Strict ends the handshake instead.
	Strict bool
	// Passthrough, if set, may take a TLS connection unopened. An answer with no target closes it.
	Passthrough func(port model.Port, serverName string) (answer providers.Answer, takes bool)
}

// Options say where a Plane listens.
type Options struct {
	// Address is the first frontend's, and later ones count up from it. It must be on loopback.
	// Zero picks one at random, so that planes in different processes keep apart.
	Address netip.Addr
	// Ports gives the port to bind in place of a listener's own, with 0 for any that is free.
	// A port that cannot be bound gives way to a high one.
	Ports map[int32]uint16
}

// Plane gives each balancer a loopback address of its own.
type Plane struct {
	network *Network
	ports   map[int32]uint16

	mu   sync.Mutex
	next netip.Addr
}

// New returns a plane that reaches targets through the network. It binds nothing yet.
func New(network *Network, options Options) *Plane {
	if !options.Address.IsValid() {
		options.Address = netip.AddrFrom4([4]byte{127, 1 + rand.N[byte](250), rand.N[byte](250), 1})
	}
	return &Plane{network: network, ports: options.Ports, next: options.Address}
}

// Open gives a site its address. On a system with only one loopback address, sites differ by port.
func (p *Plane) Open(site Site) *Frontend {
	p.mu.Lock()
	defer p.mu.Unlock()
	address := p.next
	if next := address.Next(); next.IsLoopback() {
		p.next = next
	}
	if address.IsLoopback() && !bindable(address) {
		address = localhost
	}
	return &Frontend{plane: p, site: site, address: address, listeners: map[model.Port]listener{}}
}

func bindable(address netip.Addr) bool {
	socket, err := bind(netip.AddrPortFrom(address, 0))
	return err == nil && socket.Close() == nil
}

func bind(address netip.AddrPort) (*net.TCPListener, error) {
	if !address.Addr().IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address", address.Addr())
	}
	return net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
}

// candidates lists the ports to try for a listener, best first.
func (p *Plane) candidates(number int32) []uint16 {
	if asked, found := p.ports[number]; found {
		return []uint16{asked, 0}
	}
	own := uint16(number) //nolint:gosec // a port number fits
	if own < 1024 {
		return []uint16{own, own + highPortOffset, 0}
	}
	return []uint16{own, 0}
}

// Frontend is one balancer's address and the ports that it listens on.
type Frontend struct {
	plane   *Plane
	site    Site
	address netip.Addr
	turns   turns

	mu        sync.Mutex
	listeners map[model.Port]listener
}

// Address is where the frontend listens.
func (f *Frontend) Address() netip.Addr { return f.address }

// Endpoint says where a listener is really bound.
func (f *Frontend) Endpoint(port model.Port) (netip.AddrPort, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	listener, found := f.listeners[port]
	return listener.endpoint, found
}

// Listen makes these the frontend's ports. Those that it has already keep their connections.
func (f *Frontend) Listen(ports []model.Port) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for port, listener := range f.listeners {
		if !slices.Contains(ports, port) {
			listener.close()
			delete(f.listeners, port)
		}
	}
	var failures []error
	for _, port := range ports {
		if _, open := f.listeners[port]; !open {
			failures = append(failures, f.open(port))
		}
	}
	return errors.Join(failures...)
}

// Close stops listening, and drops every connection.
func (f *Frontend) Close() { _ = f.Listen(nil) }

func (f *Frontend) open(port model.Port) (err error) {
	var secure *tls.Config
	if port.Protocol == model.HTTPS {
		secure = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return f.certificate(port, hello.ServerName)
		}}
	}
	for _, number := range f.plane.candidates(port.Number) {
		var socket *net.TCPListener
		if socket, err = bind(netip.AddrPortFrom(f.address, number)); err == nil {
			var accepted net.Listener = socket
			if secure != nil && f.site.Passthrough != nil {
				accepted = f.sortByServerName(socket, port)
			}
			f.listeners[port] = serve(accepted, proxy{frontend: f, port: port}, secure)
			return nil
		}
	}
	return fmt.Errorf("listen for %s: %w", port, err)
}

type listener struct {
	endpoint netip.AddrPort
	socket   net.Listener
	server   *http.Server
}

// quiet drops what net/http says of clients that hang up or distrust a certificate.
var quiet = log.New(io.Discard, "", 0)

func serve(socket net.Listener, handler http.Handler, secure *tls.Config) listener {
	server := &http.Server{Handler: handler, TLSConfig: secure, ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute, ErrorLog: quiet}
	go func() {
		// Both return only once the socket is closed.
		if secure != nil {
			_ = server.ServeTLS(socket, "", "")
		} else {
			_ = server.Serve(socket)
		}
	}()
	bound := socket.Addr().(*net.TCPAddr).AddrPort()
	return listener{endpoint: netip.AddrPortFrom(bound.Addr().Unmap(), bound.Port()), socket: socket, server: server}
}

// close frees the port at once, even if the server has yet to take the socket over.
func (l listener) close() {
	_ = l.server.Close()
	_ = l.socket.Close()
}
