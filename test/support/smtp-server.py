"""Debian's aiosmtpd on loopback. It prints its port, and then each mail and each login, as lines of JSON."""
import asyncio
import base64
import json
import ssl
import sys

from aiosmtpd.smtp import SMTP, AuthResult

settings = json.loads(sys.argv[1])
security, login = settings["security"], settings.get("login")


def tell(**fields):
    print(json.dumps(fields), flush=True)


def is_encrypted(server):
    return server.transport.get_extra_info("ssl_object") is not None


class Handler:
    async def handle_MAIL(self, server, session, envelope, address, options):
        if login and not session.authenticated:
            return "530 5.7.0 Authentication required"
        if address in settings["refused"]:
            return "553 5.7.1 Sender address rejected"
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in settings["refused"]:
            return "550 5.1.1 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        raw = base64.b64encode(envelope.original_content).decode()
        tell(raw=raw, sender=envelope.mail_from, recipients=envelope.rcpt_tos, encrypted=is_encrypted(server))
        return "250 OK"


def authenticate(server, session, envelope, mechanism, data):
    given = {"user": data.login.decode(), "password": data.password.decode()}
    tell(login=given, encrypted=is_encrypted(server))
    return AuthResult(success=given == login, handled=False)


async def serve():
    context = None
    if security != "none":
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(settings["certificate"], settings["key"])

    def session():
        return SMTP(
            Handler(),
            hostname="mail.test",
            tls_context=context if security == "starttls" else None,
            require_starttls=security == "starttls",
            authenticator=authenticate,
            # It takes a password in the clear, so that a test can see that none comes.
            auth_require_tls=False,
        )

    loop = asyncio.get_running_loop()
    server = await loop.create_server(session, "127.0.0.1", settings["port"], ssl=context if security == "tls" else None)
    tell(port=server.sockets[0].getsockname()[1])
    # Its input ends with the process that started it.
    await loop.run_in_executor(None, sys.stdin.read)


asyncio.run(serve())
