--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: announce_change(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.announce_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_notify('tbhub_accounts', TG_TABLE_NAME || ' ' || (coalesce(to_jsonb(NEW), to_jsonb(OLD)) ->> TG_ARGV[0]));
    RETURN NULL;
END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: agents; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.agents (
    id text NOT NULL,
    key_digest text NOT NULL,
    info jsonb NOT NULL,
    registered_at timestamp with time zone NOT NULL,
    enabled boolean DEFAULT true NOT NULL,
    draining boolean DEFAULT false NOT NULL,
    reachable boolean DEFAULT false NOT NULL
);


--
-- Name: allocations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.allocations (
    task_id uuid NOT NULL,
    number integer NOT NULL,
    state text NOT NULL,
    agent_id text NOT NULL,
    memory_limit bigint NOT NULL,
    memory_reservation bigint NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    not_before timestamp with time zone NOT NULL,
    ready_at timestamp with time zone,
    ended_at timestamp with time zone,
    exit_reason text NOT NULL,
    exit_message text NOT NULL,
    logs_received bigint NOT NULL,
    hands_over boolean DEFAULT false NOT NULL,
    rank_state jsonb,
    gateway jsonb
);


--
-- Name: audit; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.audit (
    id bigint NOT NULL,
    "time" timestamp with time zone NOT NULL,
    actor text NOT NULL,
    address text NOT NULL,
    action text NOT NULL,
    target text NOT NULL,
    detail text NOT NULL
);


--
-- Name: audit_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.audit ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: cluster; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cluster (
    id uuid NOT NULL,
    only_row boolean DEFAULT true NOT NULL,
    CONSTRAINT cluster_only_row_check CHECK (only_row)
);


--
-- Name: credentials; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.credentials (
    token_digest text NOT NULL,
    user_id integer NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    id bigint NOT NULL,
    kind text DEFAULT 'session'::text NOT NULL,
    description text DEFAULT ''::text NOT NULL,
    task_id uuid,
    parent_digest text,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: credentials_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.credentials ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.credentials_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: device_logins; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.device_logins (
    device_digest text NOT NULL,
    user_code text NOT NULL,
    address text NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    confirmed_with text
);


--
-- Name: experiments; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.experiments (
    id integer NOT NULL,
    owner_id integer NOT NULL,
    external_id text,
    name text NOT NULL,
    description text NOT NULL,
    labels jsonb NOT NULL,
    storage jsonb NOT NULL,
    storage_root text NOT NULL,
    image text NOT NULL,
    searcher_metric text NOT NULL,
    smaller_is_better boolean NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    workspace_id integer DEFAULT 1 NOT NULL
);


--
-- Name: experiments_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.experiments ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.experiments_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: lease; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.lease (
    epoch bigint DEFAULT 0 NOT NULL,
    beat bigint DEFAULT 0 NOT NULL,
    backend_pid integer,
    backend_start timestamp with time zone,
    holder jsonb DEFAULT '{}'::jsonb NOT NULL,
    only_row boolean DEFAULT true NOT NULL,
    CONSTRAINT lease_only_row_check CHECK (only_row)
);


--
-- Name: members; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.members (
    user_id integer NOT NULL,
    workspace_id integer NOT NULL,
    from_provider boolean NOT NULL,
    role text NOT NULL
);


--
-- Name: metric_chunks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.metric_chunks (
    trial_id integer NOT NULL,
    tag text NOT NULL COLLATE pg_catalog."C",
    first_step bigint NOT NULL,
    last_step bigint NOT NULL,
    revision bigint NOT NULL,
    lowest double precision,
    highest double precision,
    points bytea NOT NULL
);
ALTER TABLE ONLY public.metric_chunks ALTER COLUMN points SET STORAGE EXTERNAL;


--
-- Name: schema_migrations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.schema_migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: task_logs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.task_logs (
    task_id uuid NOT NULL,
    number bigint NOT NULL,
    allocation integer NOT NULL,
    agent_id text NOT NULL,
    "time" timestamp with time zone NOT NULL,
    level text NOT NULL,
    text text NOT NULL
);


--
-- Name: tasks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tasks (
    id uuid NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    owner_id integer NOT NULL,
    sources jsonb NOT NULL,
    config jsonb NOT NULL,
    fingerprint text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    last_activity timestamp with time zone NOT NULL,
    exit_reason text NOT NULL,
    exit_message text NOT NULL,
    ended_at timestamp with time zone,
    crashes integer NOT NULL,
    raised_memory bigint NOT NULL,
    log_count bigint NOT NULL,
    runtime_us bigint DEFAULT 0 NOT NULL,
    workspace_id integer DEFAULT 1 NOT NULL,
    launch_keys jsonb DEFAULT '[]'::jsonb NOT NULL,
    job_state jsonb
);


--
-- Name: trial_logs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.trial_logs (
    trial_id integer NOT NULL,
    number integer NOT NULL,
    "time" timestamp with time zone DEFAULT now() NOT NULL,
    rank integer NOT NULL,
    text text NOT NULL
);


--
-- Name: trials; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.trials (
    id integer NOT NULL,
    experiment_id integer NOT NULL,
    external_id text,
    task_id text NOT NULL,
    name text NOT NULL,
    labels jsonb NOT NULL,
    hparams jsonb NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    state text NOT NULL,
    logs text NOT NULL,
    storage_root text DEFAULT ''::text NOT NULL,
    run_id integer DEFAULT 0 NOT NULL,
    progress double precision DEFAULT 0 NOT NULL,
    checkpoint text DEFAULT ''::text NOT NULL,
    checkpoint_steps bigint DEFAULT 0 NOT NULL,
    steps_completed bigint DEFAULT 0 NOT NULL,
    log_count integer DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    heard_at timestamp with time zone,
    ended_at timestamp with time zone,
    revision bigint DEFAULT 1 NOT NULL,
    rewritten_at bigint DEFAULT 1 NOT NULL,
    series jsonb DEFAULT '{}'::jsonb NOT NULL,
    placed_by integer
);


--
-- Name: trials_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.trials ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.trials_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: users; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.users (
    id integer NOT NULL,
    name text NOT NULL,
    admin boolean NOT NULL,
    active boolean DEFAULT true NOT NULL,
    password_hash text NOT NULL,
    display_name text DEFAULT ''::text NOT NULL,
    remote boolean DEFAULT false NOT NULL,
    subject text,
    unix_account jsonb DEFAULT '{}'::jsonb NOT NULL,
    quota jsonb DEFAULT '{}'::jsonb NOT NULL,
    version bigint DEFAULT 0 NOT NULL
);


--
-- Name: users_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.users ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.users_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: workspaces; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.workspaces (
    id integer NOT NULL,
    name text NOT NULL,
    quota jsonb DEFAULT '{}'::jsonb NOT NULL
);


--
-- Name: workspaces_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.workspaces ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.workspaces_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Data for Name: agents; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.agents (id, key_digest, info, registered_at, enabled, draining, reachable) FROM stdin;
a	4c3ec5deeaedf1d56a6e3cfa2e4fda06c54e5e677d54cbc4f69dbe8ad3fb9df3	{"jobs": {"cpus": 8.0, "gpus": [], "network": "", "is_confining": false}, "pool": "default", "runtime": "process", "version": "0.1.0", "revision": 2, "local_roots": ["/"], "gateway_host": "127.0.0.1", "gateway_port": 46615, "memory_bytes": 25273536512, "shared_roots": [], "gateway_secret": "6ee82236b1fb6965289ab9ef61f9cf9015abf03e977a75f903c6594786280faa", "clock_offset_us": -158, "gateway_fingerprint": ""}	2026-12-29 07:12:49.675034+00	t	f	t
\.


--
-- Data for Name: allocations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.allocations (task_id, number, state, agent_id, memory_limit, memory_reservation, queued_at, not_before, ready_at, ended_at, exit_reason, exit_message, logs_received, hands_over, rank_state, gateway) FROM stdin;
1644f22a-cac0-4eb8-a22d-1f278b1cce87	1	TERMINATED	a	2147483648	536870912	2026-12-29 07:12:49.937683+00	2026-12-29 07:12:49.937683+00	2026-12-29 07:12:50.318449+00	2026-12-29 07:12:50.356459+00	idle	agent a was disabled	1	f	\N	\N
4e428379-23e8-4bea-9a61-91c77b1191f6	1	TERMINATED	a	1073741824	268435456	2026-12-29 07:12:50.392457+00	2026-12-29 07:12:50.392457+00	2026-12-29 07:12:50.774292+00	2026-12-29 07:12:52.095949+00	killed	killed by ada	1	f	\N	\N
68939c3b-6e7c-4c17-ab24-0681d7dc63c8	1	RUNNING	a	1073741824	1073741824	2026-12-29 07:12:52.533671+00	2026-12-29 07:12:52.533671+00	2026-12-29 07:12:52.581011+00	\N			1	f	{"gpus": [], "port": 48735}	\N
a20c1244-e4f4-4580-a58e-9475488f0c71	1	TERMINATED	a	1073741824	1073741824	2026-12-29 07:12:52.130702+00	2026-12-29 07:12:52.130702+00	2026-12-29 07:12:52.169782+00	2026-12-29 07:12:52.958753+00	completed		2	f	{"gpus": [], "port": 35277}	\N
618aaf74-b822-45fa-adf9-9456bacfb187	1	RUNNING	a	1073741824	268435456	2026-12-29 07:12:50.807757+00	2026-12-29 07:12:50.807757+00	2026-12-29 07:12:51.163381+00	\N			1	f	\N	\N
92a04677-09a6-4e68-84ea-1c0704e1a420	1	RUNNING	a	1073741824	268435456	2026-12-29 07:12:51.650293+00	2026-12-29 07:12:51.650293+00	2026-12-29 07:12:52.015589+00	\N			1	f	\N	\N
eb47ac01-2c12-4df6-8684-33c179fbdb6e	1	RUNNING	a	1073741824	268435456	2026-12-29 07:12:51.202437+00	2026-12-29 07:12:51.202437+00	2026-12-29 07:12:51.562665+00	\N			1	f	\N	\N
\.


--
-- Data for Name: audit; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit (id, "time", actor, address, action, target, detail) FROM stdin;
1	2026-12-29 07:12:49.649962+00	admin	127.0.0.1	login	password	
2	2026-12-29 07:12:49.706367+00	admin	127.0.0.1	user.create	ada	username "ada", display name
3	2026-12-29 07:12:49.731777+00	ada	127.0.0.1	login	password	
4	2026-12-29 07:12:49.758575+00	admin	127.0.0.1	user.create	bob	username "bob"
5	2026-12-29 07:12:49.784127+00	bob	127.0.0.1	login	password	
6	2026-12-29 07:12:49.788132+00	admin	127.0.0.1	user.change	ada	quota {"boards":9}
7	2026-12-29 07:12:49.813357+00	admin	127.0.0.1	user.create	gone	username "gone"
8	2026-12-29 07:12:49.83906+00	gone	127.0.0.1	login	password	
9	2026-12-29 07:12:49.843543+00	admin	127.0.0.1	user.change	gone	active false
10	2026-12-29 07:12:49.846421+00	admin	127.0.0.1	workspace.create	lab	
11	2026-12-29 07:12:49.850264+00	admin	127.0.0.1	member.set	lab	ada is editor
12	2026-12-29 07:12:49.853873+00	admin	127.0.0.1	member.set	lab	bob is viewer
13	2026-12-29 07:12:49.856236+00	admin	127.0.0.1	workspace.change	lab	quota {"boards":7,"memory":null}
14	2026-12-29 07:12:49.939758+00	ada	127.0.0.1	board.launch	sleek-otter (1644f22a-cac0-4eb8-a22d-1f278b1cce87)	/tmp/tbhub-release/logs/runs/*
15	2026-12-29 07:12:50.34581+00	admin	127.0.0.1	agent.disable	a	
16	2026-12-29 07:12:50.376681+00	admin	127.0.0.1	agent.enable	a	
17	2026-12-29 07:12:50.393751+00	ada	127.0.0.1	board.launch	vivid-heron (4e428379-23e8-4bea-9a61-91c77b1191f6)	/tmp/tbhub-release/logs/runs/b
18	2026-12-29 07:12:50.808797+00	ada	127.0.0.1	board.launch	jolly-osprey (618aaf74-b822-45fa-adf9-9456bacfb187)	/tmp/tbhub-release/logs/runs
19	2026-12-29 07:12:51.203386+00	ada	127.0.0.1	board.launch	smart-stork (eb47ac01-2c12-4df6-8684-33c179fbdb6e)	experiment 1
20	2026-12-29 07:12:51.651479+00	ada	127.0.0.1	board.launch	quick-badger (92a04677-09a6-4e68-84ea-1c0704e1a420)	experiment 2
21	2026-12-29 07:12:52.08881+00	ada	127.0.0.1	board.kill	vivid-heron (4e428379-23e8-4bea-9a61-91c77b1191f6)	
22	2026-12-29 07:12:52.12078+00	ada	127.0.0.1	share.create	sleek-otter (1644f22a-cac0-4eb8-a22d-1f278b1cce87)	link 5, for 7d
23	2026-12-29 07:12:52.123986+00	ada	127.0.0.1	share.create	jolly-osprey (618aaf74-b822-45fa-adf9-9456bacfb187)	link 6, for 7d
24	2026-12-29 07:12:52.131631+00	admin	127.0.0.1	job.submit	ended (a20c1244-e4f4-4580-a58e-9475488f0c71)	experiment 3
25	2026-12-29 07:12:52.307219+00	admin	127.0.0.1	job.capture	ended (a20c1244-e4f4-4580-a58e-9475488f0c71)	capture 1
26	2026-12-29 07:12:52.53487+00	admin	127.0.0.1	job.submit	unheard (68939c3b-6e7c-4c17-ab24-0681d7dc63c8)	experiment 3
27	2026-12-29 07:12:52.707873+00	admin	127.0.0.1	job.capture	unheard (68939c3b-6e7c-4c17-ab24-0681d7dc63c8)	capture 1
28	2026-12-29 07:12:52.992663+00	admin	127.0.0.1	token.create	a script (7)	for admin, 30d
29	2026-12-29 07:12:52.994954+00	ada	127.0.0.1	token.create	a script (8)	for ada, 30d
30	2026-12-29 07:12:52.997551+00	bob	127.0.0.1	token.create	a script (9)	for bob, 30d
31	2026-12-29 07:12:52.99928+00	ada	127.0.0.1	token.create	leaked (10)	for ada, 30d
32	2026-12-29 07:12:53.001403+00	ada	127.0.0.1	token.revoke	leaked (10)	of ada
\.


--
-- Data for Name: cluster; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cluster (id, only_row) FROM stdin;
819682c1-a70f-4763-9f02-bc98eedcc959	t
\.


--
-- Data for Name: credentials; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.credentials (token_digest, user_id, expires_at, id, kind, description, task_id, parent_digest, created_at) FROM stdin;
7c9bd906bd6d3954ffb754ca054b106ab56a909e19eb4894ffebdc7353d32f44	1	2027-01-05 07:12:49.647467+00	1	session		\N	\N	2026-12-29 07:12:49.647467+00
64c447d51609f1329d5880bcefa915a75818d2640c4c9465706332cd8dcc114f	2	2027-01-05 07:12:49.7305+00	2	session		\N	\N	2026-12-29 07:12:49.7305+00
abafeaefc71d84e8c8f13259c0e9c7ea0b4f4b5e58a05443bf5625d5a9ff19c6	3	2027-01-05 07:12:49.782816+00	3	session		\N	\N	2026-12-29 07:12:49.782816+00
0c977bad5b316e28de48bfa057fc5a64ef0d0bd1616a438bc50a800ccea17cd2	2	2027-01-05 07:12:52.118223+00	5	share	for the paper	1644f22a-cac0-4eb8-a22d-1f278b1cce87	\N	2026-12-29 07:12:52.118223+00
90406f5b6975f7b70311455ad37cc12ceb3cae0216fed6fdb3ba4bfc2ce4a634	2	2027-01-05 07:12:52.123356+00	6	share	for the paper	618aaf74-b822-45fa-adf9-9456bacfb187	\N	2026-12-29 07:12:52.123356+00
634ba51ec6e001562755e9615c182954d7c167a30afea2e0608ca771a89d5546	1	2027-01-28 07:12:52.991834+00	7	token	a script	\N	\N	2026-12-29 07:12:52.991834+00
908403473a96b146e062fefbb79de40dad29ec47b6e9f700069694b03e29db38	2	2027-01-28 07:12:52.994526+00	8	token	a script	\N	\N	2026-12-29 07:12:52.994526+00
48ee0a3f737f0d3a8e8cde26dcd93cfb87abe85cc3ccb19b503022f8abe583a8	3	2027-01-28 07:12:52.997207+00	9	token	a script	\N	\N	2026-12-29 07:12:52.997207+00
\.


--
-- Data for Name: device_logins; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.device_logins (device_digest, user_code, address, expires_at, confirmed_with) FROM stdin;
\.


--
-- Data for Name: experiments; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.experiments (id, owner_id, external_id, name, description, labels, storage, storage_root, image, searcher_metric, smaller_is_better, created_at, workspace_id) FROM stdin;
1	2	\N	mnist		[]	{"path": "/tmp/tbhub-release/logs/storage", "type": "shared_fs"}	/tmp/tbhub-release/logs/storage			t	2026-12-29 07:12:49.858613+00	2
2	2	\N	own		[]	{"path": "/tmp/tbhub-release/logs/storage", "type": "shared_fs"}	/tmp/tbhub-release/logs/storage			t	2026-12-29 07:12:49.895952+00	1
3	1	jobs/1/sweep	sweep		[]	{"path": "/tmp/tbhub-release/logs/out", "type": "shared_fs"}	/tmp/tbhub-release/logs/out			t	2026-12-29 07:12:52.129174+00	1
\.


--
-- Data for Name: lease; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.lease (epoch, beat, backend_pid, backend_start, holder, only_row) FROM stdin;
1798528369579	44	11079	2026-12-29 07:12:49.546733+00	{"host": "127.0.0.1", "port": 28722, "secret": "405f518e0202c77d5afc6d983870d9dd5b8c75e3b156cb6e3464cb1e97d98e65", "fingerprint": ""}	t
\.


--
-- Data for Name: members; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.members (user_id, workspace_id, from_provider, role) FROM stdin;
2	2	f	editor
3	2	f	viewer
\.


--
-- Data for Name: metric_chunks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.metric_chunks (trial_id, tag, first_step, last_step, revision, lowest, highest, points) FROM stdin;
1	Determined/loss	0	2	2	0.25	1	\\x0000000000000000000000000000f03f20c29a84c063060002000000000000000100000000000000000000000000e03f20c29a84c063060002000000000000000200000000000000000000000000d03f20c29a84c06306000200000000000000
1	Determined/val_accuracy	3	3	3	0.5	0.5	\\x0300000000000000000000000000e03f88d19a84c06306000300000000000000
2	Determined/loss	0	2	2	0.0625	1	\\x0000000000000000000000000000f03f41059b84c063060002000000000000000100000000000000000000000000d03f41059b84c063060002000000000000000200000000000000000000000000b03f41059b84c06306000200000000000000
2	Determined/val_accuracy	3	3	3	0.75	0.75	\\x0300000000000000000000000000e83f480e9b84c06306000300000000000000
3	Determined/loss	0	2	2	0.25	1	\\x0000000000000000000000000000f03f85449b84c063060002000000000000000100000000000000000000000000e03f85449b84c063060002000000000000000200000000000000000000000000d03f85449b84c06306000200000000000000
3	Determined/val_accuracy	3	3	3	0.5	0.5	\\x0300000000000000000000000000e03f414d9b84c06306000300000000000000
4	Determined/loss	0	2	2	0.0625	1	\\x0000000000000000000000000000f03f77779b84c063060002000000000000000100000000000000000000000000d03f77779b84c063060002000000000000000200000000000000000000000000b03f77779b84c06306000200000000000000
4	Determined/val_accuracy	3	3	3	0.75	0.75	\\x0300000000000000000000000000e83f7c809b84c06306000300000000000000
\.


--
-- Data for Name: schema_migrations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.schema_migrations (version, applied_at) FROM stdin;
1	2026-12-29 07:12:49.504579+00
2	2026-12-29 07:12:49.504579+00
3	2026-12-29 07:12:49.504579+00
4	2026-12-29 07:12:49.504579+00
5	2026-12-29 07:12:49.504579+00
6	2026-12-29 07:12:49.504579+00
7	2026-12-29 07:12:49.504579+00
\.


--
-- Data for Name: task_logs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.task_logs (task_id, number, allocation, agent_id, "time", level, text) FROM stdin;
1644f22a-cac0-4eb8-a22d-1f278b1cce87	1	1		2026-12-29 07:12:49.937683+00	info	Launched by ada
1644f22a-cac0-4eb8-a22d-1f278b1cce87	2	1		2026-12-29 07:12:49.937683+00	info	Placed on agent a
1644f22a-cac0-4eb8-a22d-1f278b1cce87	3	1	a	2026-12-29 07:12:50.272905+00	info	TensorBoard 2.22.0
1644f22a-cac0-4eb8-a22d-1f278b1cce87	4	1		2026-12-29 07:12:50.318449+00	info	Ready
1644f22a-cac0-4eb8-a22d-1f278b1cce87	5	1		2026-12-29 07:12:50.344397+00	info	Ended: agent a was disabled
4e428379-23e8-4bea-9a61-91c77b1191f6	1	1		2026-12-29 07:12:50.392457+00	info	Launched by ada
4e428379-23e8-4bea-9a61-91c77b1191f6	2	1		2026-12-29 07:12:50.392457+00	info	Placed on agent a
4e428379-23e8-4bea-9a61-91c77b1191f6	3	1	a	2026-12-29 07:12:50.728389+00	info	TensorBoard 2.22.0
4e428379-23e8-4bea-9a61-91c77b1191f6	4	1		2026-12-29 07:12:50.774292+00	info	Ready
618aaf74-b822-45fa-adf9-9456bacfb187	1	1		2026-12-29 07:12:50.807757+00	info	Launched by ada
618aaf74-b822-45fa-adf9-9456bacfb187	2	1		2026-12-29 07:12:50.807757+00	info	Placed on agent a
618aaf74-b822-45fa-adf9-9456bacfb187	3	1	a	2026-12-29 07:12:51.123218+00	info	TensorBoard 2.22.0
618aaf74-b822-45fa-adf9-9456bacfb187	4	1		2026-12-29 07:12:51.163381+00	info	Ready
eb47ac01-2c12-4df6-8684-33c179fbdb6e	1	1		2026-12-29 07:12:51.202437+00	info	Launched by ada
eb47ac01-2c12-4df6-8684-33c179fbdb6e	2	1		2026-12-29 07:12:51.202437+00	info	Placed on agent a
eb47ac01-2c12-4df6-8684-33c179fbdb6e	3	1	a	2026-12-29 07:12:51.524775+00	info	TensorBoard 2.22.0
eb47ac01-2c12-4df6-8684-33c179fbdb6e	4	1		2026-12-29 07:12:51.562665+00	info	Ready
92a04677-09a6-4e68-84ea-1c0704e1a420	1	1		2026-12-29 07:12:51.650293+00	info	Launched by ada
92a04677-09a6-4e68-84ea-1c0704e1a420	2	1		2026-12-29 07:12:51.650293+00	info	Placed on agent a
92a04677-09a6-4e68-84ea-1c0704e1a420	3	1	a	2026-12-29 07:12:51.976019+00	info	TensorBoard 2.22.0
92a04677-09a6-4e68-84ea-1c0704e1a420	4	1		2026-12-29 07:12:52.015589+00	info	Ready
4e428379-23e8-4bea-9a61-91c77b1191f6	5	1		2026-12-29 07:12:52.087941+00	info	Ended: killed by ada
a20c1244-e4f4-4580-a58e-9475488f0c71	1	1		2026-12-29 07:12:52.130702+00	info	Submitted by admin
a20c1244-e4f4-4580-a58e-9475488f0c71	2	1		2026-12-29 07:12:52.130702+00	info	Placed on agent a
a20c1244-e4f4-4580-a58e-9475488f0c71	3	1	a	2026-12-29 07:12:52.249626+00	info	training
a20c1244-e4f4-4580-a58e-9475488f0c71	4	1		2026-12-29 07:12:52.305983+00	info	Capture 1 asked for by admin
a20c1244-e4f4-4580-a58e-9475488f0c71	5	1		2026-12-29 07:12:52.513757+00	info	Capture 1 has traces of 1 of its 1 ranks
68939c3b-6e7c-4c17-ab24-0681d7dc63c8	1	1		2026-12-29 07:12:52.533671+00	info	Submitted by admin
68939c3b-6e7c-4c17-ab24-0681d7dc63c8	2	1		2026-12-29 07:12:52.533671+00	info	Placed on agent a
68939c3b-6e7c-4c17-ab24-0681d7dc63c8	3	1	a	2026-12-29 07:12:52.661881+00	info	training
68939c3b-6e7c-4c17-ab24-0681d7dc63c8	4	1		2026-12-29 07:12:52.70694+00	info	Capture 1 asked for by admin
68939c3b-6e7c-4c17-ab24-0681d7dc63c8	5	1		2026-12-29 07:12:52.91211+00	info	Capture 1 has traces of 1 of its 1 ranks
a20c1244-e4f4-4580-a58e-9475488f0c71	6	1	a	2026-12-29 07:12:52.943406+00	info	done: ü
a20c1244-e4f4-4580-a58e-9475488f0c71	7	1		2026-12-29 07:12:52.958753+00	info	Succeeded
\.


--
-- Data for Name: tasks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tasks (id, kind, name, owner_id, sources, config, fingerprint, created_at, last_activity, exit_reason, exit_message, ended_at, crashes, raised_memory, log_count, runtime_us, workspace_id, launch_keys, job_state) FROM stdin;
4e428379-23e8-4bea-9a61-91c77b1191f6	tensorboard	vivid-heron	2	[{"uri": "/tmp/tbhub-release/logs/runs/b", "name": "", "agents": ["a"], "shared": false, "has_default_name": true}]	{"pool": "default", "priority": 42, "description": "an old idea", "idle_timeout_us": 600000000}	86661f5ca4f69fd0637d603f110da121a9a74857f3b3359027da585358ad0649	2026-12-29 07:12:50.392457+00	2026-12-29 07:12:50.392457+00	killed	killed by ada	2026-12-29 07:12:52.095949+00	0	0	5	0	1	[{"key": "029c2b96566b9a38c807cb471d97986f6f54edf2c10d02ac3fbd965cb49d46f8", "body": "946e098ce6fe9ebee977a47a445b6ae6ec3eeb0b2d214cbfe6648c0f427b765a", "reused": false}]	\N
1644f22a-cac0-4eb8-a22d-1f278b1cce87	tensorboard	sleek-otter	2	[{"uri": "/tmp/tbhub-release/logs/runs", "glob": "*", "name": "base", "agents": ["a"], "shared": false, "exclude": ["b"]}]	{"pool": "default", "priority": 42, "memory_bytes": 2147483648, "idle_timeout_us": 600000000}	507bce49b51cfc1a03b0c5732d4e2753efc013b74430528c298a2313cbf6751d	2026-12-29 07:12:49.937683+00	2026-12-29 07:12:49.937683+00	idle	agent a was disabled	2026-12-29 07:12:50.356459+00	0	0	5	38010	1	[{"key": "0a209c394c8cfba727f197568b6e086a5804ec600c83118423b6ad05c1f60531", "body": "0eecafe6cdf4718c4a6f26e023ce57fd97c7da1c28ea3e6919dca4ddc1ffc078", "reused": false}]	\N
618aaf74-b822-45fa-adf9-9456bacfb187	tensorboard	jolly-osprey	2	[{"uri": "/tmp/tbhub-release/logs/runs", "name": "", "agents": ["a"], "shared": false, "has_default_name": true}]	{"pool": "default", "priority": 42, "idle_timeout_us": 0}	a9c1b680580d345ec1e22954da3d429358b4dc926388eccbf2017a38a1b38cf8	2026-12-29 07:12:50.807757+00	2026-12-29 07:12:51.186384+00			\N	0	0	4	0	1	[{"key": "79598c0e0d9a15a59d6f7a0cf223502934c4eb9a64b6378d03ea00efb592ac06", "body": "7acc248fcb361c3a89f9976ddf4866d09d2380bf9e33005cdc99fca4b7f520cb", "reused": false}]	\N
92a04677-09a6-4e68-84ea-1c0704e1a420	tensorboard	quick-badger	2	[{"uri": "/tmp/tbhub-release/logs/storage/819682c1-a70f-4763-9f02-bc98eedcc959/tensorboard/experiment/2", "name": "own-2", "agents": [], "shared": false, "placed_by": 2, "trial_ids": [], "experiment_id": 2, "experiment_path": "/tmp/tbhub-release/logs/storage/819682c1-a70f-4763-9f02-bc98eedcc959/tensorboard/experiment/2", "experiment_owner_id": 2, "experiment_workspace_id": 1}]	{"pool": "default", "priority": 42, "idle_timeout_us": 0, "tensorboard_args": ["--samples_per_plugin=images=5"]}	3e121d2d75219fdccde077cdbf4b62c6515486c8a0a1cbfec5ffd610ba2e3088	2026-12-29 07:12:51.650293+00	2026-12-29 07:12:52.086811+00			\N	0	0	4	0	1	[{"key": "878d13197350e3be2a88a1d6001850e028ec1d7e9aa30a5445a9f8edd81f75f0", "body": "659dd87afb3069854d7683c29259e49806d69cce4254667808fa42f4c2670003", "reused": false}]	\N
eb47ac01-2c12-4df6-8684-33c179fbdb6e	tensorboard	smart-stork	2	[{"uri": "/tmp/tbhub-release/logs/storage/819682c1-a70f-4763-9f02-bc98eedcc959/tensorboard/experiment/1", "name": "mnist-1", "agents": [], "shared": false, "placed_by": 2, "trial_ids": [], "experiment_id": 1, "experiment_path": "/tmp/tbhub-release/logs/storage/819682c1-a70f-4763-9f02-bc98eedcc959/tensorboard/experiment/1", "experiment_owner_id": 2, "experiment_workspace_id": 2}]	{"pool": "default", "priority": 42, "idle_timeout_us": 0}	5935391ebfe5767cb737b2492e368ac0eb239aa143e07235df9da4f9fffa1562	2026-12-29 07:12:51.202437+00	2026-12-29 07:12:51.63676+00			\N	0	0	4	0	2	[{"key": "0a852d4270e6a010aaec9a856c189dbb731951ce0337eda95480643957a596bb", "body": "bb2a62c2c49c2427f8fbc98df1c72ec01d646c9e67988a95583afde8592681fa", "reused": false}]	\N
a20c1244-e4f4-4580-a58e-9475488f0c71	job	ended	1	[]	{"logs": {"root": "/tmp/tbhub-release/logs/out", "folder": "819682c1-a70f-4763-9f02-bc98eedcc959/tensorboard/experiment/3/trial/5"}, "pool": "default", "paths": [{"uri": "/tmp/tbhub-release/logs/code", "name": "", "agents": ["a"], "shared": false}, {"uri": "/tmp/tbhub-release/logs/out", "name": "", "agents": [], "shared": false}], "groups": [{"cpus": 1.0, "gpus": 0, "count": 1, "image": "", "module": "", "command": ["sh", "-c", "\\n    cp events.out.tfevents.1 \\"$AIP_TENSORBOARD_LOG_DIR\\"\\n    python3 kineto_client.py &\\n    until [ -e \\"ended\\" ]; do sleep 0.05; done\\n    kill $!\\n    echo \\"done: ü\\"\\n"], "packages": [], "arguments": [], "environment": [], "memory_bytes": 1073741824}], "mounts": ["/tmp/tbhub-release/logs/code"], "output": {"root": "/tmp/tbhub-release/logs/out", "folder": "jobs/a20c1244-e4f4-4580-a58e-9475488f0c71"}, "params": "{}", "agent_id": "", "priority": 42, "trial_id": 5, "work_dir": "/tmp/tbhub-release/logs/code", "timeout_us": 0, "vertex_view": "", "experiment_id": 3, "vertex_parent": "", "experiment_name": "sweep", "service_account": "", "inherits_storage": true, "needs_confinement": false}		2026-12-29 07:12:52.130702+00	1970-01-01 00:00:00+00	completed		2026-12-29 07:12:52.958753+00	0	0	7	0	1	[]	{"captures": [{"by": "admin", "order": {"id": 1, "steps": 2, "shapes": false, "stacks": false, "start_step": 0, "timeout_us": 600000000, "duration_us": 0, "is_start_loose": false}, "ranks": [{"rank": 0, "state": "done", "traces": [{"name": "rank-0.pt.trace.json.gz", "bytes": 320}], "message": ""}], "ended_at_us": 1798528372513757, "created_at_us": 1798528372305983}], "exit_code": 0, "is_monitored": false}
68939c3b-6e7c-4c17-ab24-0681d7dc63c8	job	unheard	1	[]	{"logs": {"root": "/tmp/tbhub-release/logs/out", "folder": "819682c1-a70f-4763-9f02-bc98eedcc959/tensorboard/experiment/3/trial/6"}, "pool": "default", "paths": [{"uri": "/tmp/tbhub-release/logs/code", "name": "", "agents": ["a"], "shared": false}, {"uri": "/tmp/tbhub-release/logs/out", "name": "", "agents": ["a"], "shared": false}], "groups": [{"cpus": 1.0, "gpus": 0, "count": 1, "image": "", "module": "", "command": ["sh", "-c", "\\n    cp events.out.tfevents.1 \\"$AIP_TENSORBOARD_LOG_DIR\\"\\n    python3 kineto_client.py &\\n    until [ -e \\"unheard\\" ]; do sleep 0.05; done\\n    kill $!\\n    echo \\"done: ü\\"\\n"], "packages": [], "arguments": [], "environment": [], "memory_bytes": 1073741824}], "mounts": ["/tmp/tbhub-release/logs/code"], "output": {"root": "/tmp/tbhub-release/logs/out", "folder": "jobs/68939c3b-6e7c-4c17-ab24-0681d7dc63c8"}, "params": "{}", "agent_id": "", "priority": 42, "trial_id": 6, "work_dir": "/tmp/tbhub-release/logs/code", "timeout_us": 0, "vertex_view": "", "experiment_id": 3, "vertex_parent": "", "experiment_name": "sweep", "service_account": "", "inherits_storage": true, "needs_confinement": false}		2026-12-29 07:12:52.533671+00	1970-01-01 00:00:00+00			\N	0	0	5	0	1	[]	{"captures": [{"by": "admin", "order": {"id": 1, "steps": 2, "shapes": false, "stacks": false, "start_step": 0, "timeout_us": 600000000, "duration_us": 0, "is_start_loose": false}, "ranks": [{"rank": 0, "state": "done", "traces": [{"name": "rank-0.pt.trace.json.gz", "bytes": 320}], "message": ""}], "ended_at_us": 1798528372912110, "created_at_us": 1798528372706940}], "exit_code": -1, "is_monitored": false}
\.


--
-- Data for Name: trial_logs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.trial_logs (trial_id, number, "time", rank, text) FROM stdin;
1	1	2026-12-29 07:12:49.876808+00	0	epoch 1
2	1	2026-12-29 07:12:49.891082+00	0	epoch 1
3	1	2026-12-29 07:12:49.90719+00	0	epoch 1
4	1	2026-12-29 07:12:49.920315+00	0	epoch 1
\.


--
-- Data for Name: trials; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.trials (id, experiment_id, external_id, task_id, name, labels, hparams, metadata, state, logs, storage_root, run_id, progress, checkpoint, checkpoint_steps, steps_completed, log_count, created_at, heard_at, ended_at, revision, rewritten_at, series, placed_by) FROM stdin;
4	2	\N	2.f23c7147-0d10-441f-9799-44edb07b2acf	lr=0.25	[]	{"lr": 0.25}	{}	COMPLETED			0	1		0	3	1	2026-12-29 07:12:49.912668+00	\N	2026-12-29 07:12:49.922257+00	3	1	{"Determined/loss": {"run_id": 1, "last_step": 2, "chunk_size": 3, "chunk_step": 0, "first_step": 0, "last_value": 0.0625}, "Determined/val_accuracy": {"run_id": 1, "last_step": 3, "chunk_size": 1, "chunk_step": 3, "first_step": 3, "last_value": 0.75}}	\N
1	1	\N	1.e23b613f-1160-4305-9c82-b04414645cd9	lr=0.5	[]	{"lr": 0.5}	{}	COMPLETED			0	1		0	3	1	2026-12-29 07:12:49.864343+00	\N	2026-12-29 07:12:49.879504+00	3	1	{"Determined/loss": {"run_id": 1, "last_step": 2, "chunk_size": 3, "chunk_step": 0, "first_step": 0, "last_value": 0.25}, "Determined/val_accuracy": {"run_id": 1, "last_step": 3, "chunk_size": 1, "chunk_step": 3, "first_step": 3, "last_value": 0.5}}	\N
6	3	68939c3b-6e7c-4c17-ab24-0681d7dc63c8	68939c3b-6e7c-4c17-ab24-0681d7dc63c8	unheard	[]	{}	{}	RUNNING			0	0		0	0	0	2026-12-29 07:12:52.533193+00	\N	\N	1	1	{}	\N
5	3	a20c1244-e4f4-4580-a58e-9475488f0c71	a20c1244-e4f4-4580-a58e-9475488f0c71	ended	[]	{}	{}	COMPLETED			0	1		0	0	0	2026-12-29 07:12:52.130386+00	\N	2026-12-29 07:12:52.958753+00	2	1	{}	\N
2	1	\N	1.6c75563f-8f00-4db7-9109-9500c1aab460	lr=0.25	[]	{"lr": 0.25}	{}	COMPLETED			0	1		0	3	1	2026-12-29 07:12:49.883397+00	\N	2026-12-29 07:12:49.892965+00	3	1	{"Determined/loss": {"run_id": 1, "last_step": 2, "chunk_size": 3, "chunk_step": 0, "first_step": 0, "last_value": 0.0625}, "Determined/val_accuracy": {"run_id": 1, "last_step": 3, "chunk_size": 1, "chunk_step": 3, "first_step": 3, "last_value": 0.75}}	\N
3	2	\N	2.736138c3-072f-432c-b519-f9f0f3125da7	lr=0.5	[]	{"lr": 0.5}	{}	COMPLETED			0	1		0	3	1	2026-12-29 07:12:49.899742+00	\N	2026-12-29 07:12:49.909036+00	3	1	{"Determined/loss": {"run_id": 1, "last_step": 2, "chunk_size": 3, "chunk_step": 0, "first_step": 0, "last_value": 0.25}, "Determined/val_accuracy": {"run_id": 1, "last_step": 3, "chunk_size": 1, "chunk_step": 3, "first_step": 3, "last_value": 0.5}}	\N
\.


--
-- Data for Name: users; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.users (id, name, admin, active, password_hash, display_name, remote, subject, unix_account, quota, version) FROM stdin;
1	admin	t	t	$argon2id$v=19$m=19456,t=2,p=1$BwKEf+asUCn3AIMPDXX82A$MdTXMmvM/Bb+EgTEd5kI+4AAQiIFHdMbBWxAsmCUfIQ		f	\N	{"gid": -1, "uid": -1, "user": "", "group": ""}	{}	1
4	gone	f	f	$argon2id$v=19$m=19456,t=2,p=1$HBPew37XYuU4qTvaQtyPjg$l66YFJGVoTsnPaO4YEU+/Y7d7PtzxYVDGaCXCbBJBaI		f	\N	{"gid": -1, "uid": -1, "user": "", "group": ""}	{}	2
2	ada	f	t	$argon2id$v=19$m=19456,t=2,p=1$e4geATw5JUwMvVfS1Mhwsg$pW+skhVwi0MA4odPA0NuiQ//sr9oD6fjAi13+JHzoys	Ada Ü	f	\N	{"gid": -1, "uid": -1, "user": "", "group": ""}	{"boards": 9}	3
3	bob	f	t	$argon2id$v=19$m=19456,t=2,p=1$NfZYaGVGHbJ2xigwe5PUwA$QjJmnqp9CYeiMk/snWkA0R4kssi49XcwhSeBc9rI9II		f	\N	{"gid": -1, "uid": -1, "user": "", "group": ""}	{}	2
\.


--
-- Data for Name: workspaces; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.workspaces (id, name, quota) FROM stdin;
1	Uncategorized	{}
2	lab	{"boards": 7}
\.


--
-- Name: audit_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.audit_id_seq', 32, true);


--
-- Name: credentials_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.credentials_id_seq', 10, true);


--
-- Name: experiments_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.experiments_id_seq', 3, true);


--
-- Name: trials_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.trials_id_seq', 6, true);


--
-- Name: users_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.users_id_seq', 4, true);


--
-- Name: workspaces_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.workspaces_id_seq', 2, true);


--
-- Name: agents agents_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.agents
    ADD CONSTRAINT agents_pkey PRIMARY KEY (id);


--
-- Name: allocations allocations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.allocations
    ADD CONSTRAINT allocations_pkey PRIMARY KEY (task_id, number);


--
-- Name: audit audit_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);


--
-- Name: cluster cluster_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cluster
    ADD CONSTRAINT cluster_pkey PRIMARY KEY (only_row);


--
-- Name: device_logins device_logins_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.device_logins
    ADD CONSTRAINT device_logins_pkey PRIMARY KEY (device_digest);


--
-- Name: device_logins device_logins_user_code_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.device_logins
    ADD CONSTRAINT device_logins_user_code_key UNIQUE (user_code);


--
-- Name: experiments experiments_owner_id_external_id_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.experiments
    ADD CONSTRAINT experiments_owner_id_external_id_key UNIQUE (owner_id, external_id);


--
-- Name: experiments experiments_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.experiments
    ADD CONSTRAINT experiments_pkey PRIMARY KEY (id);


--
-- Name: lease lease_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.lease
    ADD CONSTRAINT lease_pkey PRIMARY KEY (only_row);


--
-- Name: members members_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (user_id, workspace_id, from_provider);


--
-- Name: metric_chunks metric_chunks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.metric_chunks
    ADD CONSTRAINT metric_chunks_pkey PRIMARY KEY (trial_id, tag, first_step);


--
-- Name: schema_migrations schema_migrations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.schema_migrations
    ADD CONSTRAINT schema_migrations_pkey PRIMARY KEY (version);


--
-- Name: credentials sessions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.credentials
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (token_digest);


--
-- Name: task_logs task_logs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.task_logs
    ADD CONSTRAINT task_logs_pkey PRIMARY KEY (task_id, number);


--
-- Name: tasks tasks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);


--
-- Name: trial_logs trial_logs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.trial_logs
    ADD CONSTRAINT trial_logs_pkey PRIMARY KEY (trial_id, number);


--
-- Name: trials trials_experiment_id_external_id_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.trials
    ADD CONSTRAINT trials_experiment_id_external_id_key UNIQUE (experiment_id, external_id);


--
-- Name: trials trials_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.trials
    ADD CONSTRAINT trials_pkey PRIMARY KEY (id);


--
-- Name: trials trials_task_id_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.trials
    ADD CONSTRAINT trials_task_id_key UNIQUE (task_id);


--
-- Name: users users_name_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_name_key UNIQUE (name);


--
-- Name: users users_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (id);


--
-- Name: users users_subject_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_subject_key UNIQUE (subject);


--
-- Name: workspaces workspaces_name_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.workspaces
    ADD CONSTRAINT workspaces_name_key UNIQUE (name);


--
-- Name: workspaces workspaces_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.workspaces
    ADD CONSTRAINT workspaces_pkey PRIMARY KEY (id);


--
-- Name: audit_time_idx; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX audit_time_idx ON public.audit USING btree ("time");


--
-- Name: credentials_parent_digest_idx; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX credentials_parent_digest_idx ON public.credentials USING btree (parent_digest);


--
-- Name: credentials_task_id_idx; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX credentials_task_id_idx ON public.credentials USING btree (task_id);


--
-- Name: credentials_user_id_kind_idx; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX credentials_user_id_kind_idx ON public.credentials USING btree (user_id, kind);


--
-- Name: experiments_workspace_id_idx; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX experiments_workspace_id_idx ON public.experiments USING btree (workspace_id);


--
-- Name: metric_chunks_trial_id_revision_idx; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX metric_chunks_trial_id_revision_idx ON public.metric_chunks USING btree (trial_id, revision);


--
-- Name: sessions_expires_at_idx; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX sessions_expires_at_idx ON public.credentials USING btree (expires_at);


--
-- Name: task_logs_time_idx; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX task_logs_time_idx ON public.task_logs USING brin ("time");


--
-- Name: credentials announce; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.credentials FOR EACH ROW EXECUTE FUNCTION public.announce_change('token_digest');


--
-- Name: users announce; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER announce AFTER INSERT OR UPDATE ON public.users FOR EACH ROW EXECUTE FUNCTION public.announce_change('id');


--
-- Name: workspaces announce; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE ON public.workspaces FOR EACH ROW EXECUTE FUNCTION public.announce_change('id');


--
-- Name: allocations allocations_task_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.allocations
    ADD CONSTRAINT allocations_task_id_fkey FOREIGN KEY (task_id) REFERENCES public.tasks(id) ON DELETE CASCADE;


--
-- Name: credentials credentials_parent_digest_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.credentials
    ADD CONSTRAINT credentials_parent_digest_fkey FOREIGN KEY (parent_digest) REFERENCES public.credentials(token_digest) ON DELETE CASCADE;


--
-- Name: credentials credentials_task_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.credentials
    ADD CONSTRAINT credentials_task_id_fkey FOREIGN KEY (task_id) REFERENCES public.tasks(id) ON DELETE CASCADE;


--
-- Name: device_logins device_logins_confirmed_with_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.device_logins
    ADD CONSTRAINT device_logins_confirmed_with_fkey FOREIGN KEY (confirmed_with) REFERENCES public.credentials(token_digest) ON DELETE CASCADE;


--
-- Name: experiments experiments_owner_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.experiments
    ADD CONSTRAINT experiments_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES public.users(id);


--
-- Name: experiments experiments_workspace_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.experiments
    ADD CONSTRAINT experiments_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id);


--
-- Name: members members_user_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.members
    ADD CONSTRAINT members_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.users(id) ON DELETE CASCADE;


--
-- Name: members members_workspace_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.members
    ADD CONSTRAINT members_workspace_id_fkey FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;


--
-- Name: metric_chunks metric_chunks_trial_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.metric_chunks
    ADD CONSTRAINT metric_chunks_trial_id_fkey FOREIGN KEY (trial_id) REFERENCES public.trials(id) ON DELETE CASCADE;


--
-- Name: credentials sessions_user_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.credentials
    ADD CONSTRAINT sessions_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.users(id) ON DELETE CASCADE;


--
-- Name: task_logs task_logs_task_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.task_logs
    ADD CONSTRAINT task_logs_task_id_fkey FOREIGN KEY (task_id) REFERENCES public.tasks(id) ON DELETE CASCADE;


--
-- Name: tasks tasks_owner_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT tasks_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES public.users(id);


--
-- Name: trial_logs trial_logs_trial_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.trial_logs
    ADD CONSTRAINT trial_logs_trial_id_fkey FOREIGN KEY (trial_id) REFERENCES public.trials(id) ON DELETE CASCADE;


--
-- Name: trials trials_experiment_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.trials
    ADD CONSTRAINT trials_experiment_id_fkey FOREIGN KEY (experiment_id) REFERENCES public.experiments(id) ON DELETE CASCADE;


--
-- Name: trials trials_placed_by_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.trials
    ADD CONSTRAINT trials_placed_by_fkey FOREIGN KEY (placed_by) REFERENCES public.users(id);


--
-- PostgreSQL database dump complete
--
