import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { type AddressInfo, connect, type Server, type Socket } from "node:net";
import { pipeline } from "node:stream";
import { onTestFinished } from "vitest";

/** Gives the port. The server and its connections end with the test. */
async function listen(server: Server): Promise<number> {
  const sockets: Socket[] = [];
  server.on("connection", (socket) => sockets.push(socket));
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

export function serveTls(options: https.ServerOptions, handle: http.RequestListener): Promise<number> {
  return listen(https.createServer(options, handle));
}

/** A proxy that notes each tunnel asked of it, and leads them all to one port on loopback. */
export async function serveProxy(port: number): Promise<{ url: string; tunnels: http.IncomingMessage[] }> {
  const tunnels: http.IncomingMessage[] = [];
  const server = http.createServer().on("connect", (request, socket) => {
    tunnels.push(request);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});
  });
  return { url: `http://127.0.0.1:${await listen(server)}`, tunnels };
}
