export const NOTE = `---
title: Plan
tags: [a, b]
aliases:
  - one
  - &x two
sources: [/docs/a.md]
due:
---
# Plan *for* the **café**

See [[Budget#Rent|rent]], [a](../a%20b.md "t"), ![p](<p q.png>) and <img src="c.png"> or \`[x](y)\`.

[ref]: other.md

> - [ ] one
>   1. two

| a | b |
| - | - |
| 1 | 2 |

\`\`\`js
code
\`\`\`
`;

export const TABLE =
  'sep=;\r\nBank\r\n\r\nDate;Amount;Note\r\n2025-01-02;1,50;"a ""b""\nc"\r\n2025-01-03;2;d\r\n3;4;5\r\n';

export const JSONC =
  '{\n  // why\n  "a": [1, {"b": null}],\n  "c": {"d": "é\\n", /* x */ "e": 1e3,},\n  "f": true\n}\n';

export const PAGE =
  '<meta charset="windows-1252"><h1>a\n&amp;</h1><table><tr><th colspan="2">t<tr><td>b\n<td><sup>1</sup></table><h2>c</h2>' +
  '<ol start=2><li><b>d</b><a href="https://example.com/">e</a><img alt="f" src="g"></ol><blockquote><pre>\n</pre>';

export const MAIL = `From: "Ana" <ana@example.com>
To: a@example.com, G: b@example.com;
Subject: =?utf-8?q?a?=
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/plain; charset=latin1
Content-Transfer-Encoding: quoted-printable

12 caf=E9 https://example.com/
--b
Content-Type: text/html

<p>a 345
--b
Content-Type: message/rfc822

Subject: inner

words
--b--
`;
