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
CREATE FUNCTION public.announce(channel text, log bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
    BEGIN
        IF NOT pg_try_advisory_xact_lock(lock_space(), watch_lock(log)) THEN
            PERFORM pg_notify(channel, '');
        END IF;
    END $$;
CREATE PROCEDURE public.append_if_next(IN channel text, IN log bigint, IN seq bigint, IN run integer, IN at bigint, IN type text, IN body bytea, INOUT appended boolean)
    LANGUAGE plpgsql
    AS $$
    BEGIN
        appended := lock_log(log) + 1 = seq;
        IF appended THEN
            INSERT INTO events SELECT log, seq, run, at, type, body FROM sessions WHERE key = log;
            appended := FOUND;
        END IF;
        COMMIT;
        IF appended THEN
            PERFORM announce(channel, log);
        END IF;
    END $$;
CREATE PROCEDURE public.append_row(IN channel text, IN log bigint, IN seq bigint, IN run integer, IN at bigint, IN type text, IN body bytea, IN size bigint, IN checksum bigint, INOUT appended boolean)
    LANGUAGE plpgsql
    AS $$
    BEGIN
        appended := lock_session(log) + 1 = seq;
        IF appended THEN
            INSERT INTO loose_rows SELECT log, seq, run, at, type, body, size, checksum
            FROM sessions WHERE key = log AND stage <> 2;
            appended := FOUND;
        END IF;
        COMMIT;
        IF appended THEN
            PERFORM announce(channel, log);
        END IF;
    END $$;
CREATE FUNCTION public.lock_log(log bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
    BEGIN
        PERFORM pg_advisory_xact_lock(lock_space(), (log % 2147483648)::integer);
        RETURN coalesce((
            SELECT seq + greatest(run, 1) - 1 FROM events
            WHERE session = log ORDER BY seq DESC LIMIT 1
        ), -1);
    END $$;
CREATE FUNCTION public.lock_session(log bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
    BEGIN
        PERFORM pg_advisory_xact_lock(lock_space(), (log % 2147483648)::integer);
        RETURN coalesce((
            SELECT coalesce(
                (SELECT seq + greatest(run, 1) FROM loose_rows
                 WHERE session = log ORDER BY seq DESC LIMIT 1),
                (SELECT seq + run FROM links WHERE session = log ORDER BY seq DESC LIMIT 1)
            ) FROM sessions WHERE key = log AND stage <> 2
        ), 0) - 1;
    END $$;
CREATE FUNCTION public.lock_space() RETURNS integer
    LANGUAGE sql STABLE
    AS $$ SELECT 'acp_adapter_format'::regclass::oid::integer $$;
CREATE FUNCTION public.refuse_format_1() RETURNS boolean
    LANGUAGE plpgsql IMMUTABLE
    AS $$
    BEGIN
        RAISE 'a newer acp-adapter has upgraded the store: restart this one';
    END $$;
CREATE FUNCTION public.watch_lock(log bigint) RETURNS integer
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT (-1 - log % 1024)::integer $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.acp_adapter_format (
    version integer NOT NULL
);
CREATE TABLE public.agent_sessions (
    id text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL,
    machine text NOT NULL
);
CREATE TABLE public.checkpoints (
    session bigint NOT NULL,
    key text NOT NULL,
    version bigint NOT NULL,
    seq bigint NOT NULL,
    state bytea NOT NULL,
    checksum bigint NOT NULL
);
CREATE TABLE public.deleted_sessions (
    id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.search_documents (
    pack bigint NOT NULL,
    seq bigint NOT NULL,
    "time" bigint NOT NULL,
    trigrams tsvector NOT NULL
);
CREATE VIEW public.documents AS
 SELECT search_documents.pack AS id,
    search_documents.pack AS session,
    search_documents.seq,
    search_documents.trigrams
   FROM public.search_documents
  WHERE public.refuse_format_1();
CREATE TABLE public.loose_rows (
    session bigint NOT NULL,
    seq bigint NOT NULL,
    run integer NOT NULL,
    "time" bigint NOT NULL,
    type text NOT NULL,
    body bytea NOT NULL,
    size bigint,
    checksum bigint
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY public.loose_rows ALTER COLUMN body SET STORAGE EXTERNAL;
CREATE VIEW public.events AS
 SELECT loose_rows.session,
    loose_rows.seq,
    loose_rows.run,
    loose_rows."time",
    loose_rows.type,
    loose_rows.body
   FROM public.loose_rows
  WHERE public.refuse_format_1();
CREATE TABLE public.links (
    session bigint NOT NULL,
    seq bigint NOT NULL,
    run integer NOT NULL,
    pack bigint NOT NULL
);
CREATE TABLE public.packs (
    id bigint NOT NULL,
    settled bytea NOT NULL,
    stream bytea
);
ALTER TABLE ONLY public.packs ALTER COLUMN settled SET STORAGE EXTERNAL;
ALTER TABLE ONLY public.packs ALTER COLUMN stream SET STORAGE EXTERNAL;
ALTER TABLE public.packs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.packs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.sessions (
    key bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    cwd text NOT NULL COLLATE pg_catalog."C",
    created bigint NOT NULL,
    updated bigint NOT NULL,
    title text,
    listed integer DEFAULT 0 NOT NULL,
    parent text,
    inherited bigint NOT NULL,
    cancelled_turn bigint DEFAULT 0 NOT NULL,
    agent text,
    name text,
    folder text,
    questions integer DEFAULT '-1'::integer NOT NULL,
    additional_directories text DEFAULT '[]'::text NOT NULL,
    extra text DEFAULT '{}'::text NOT NULL,
    stage integer DEFAULT 0 NOT NULL
);
ALTER TABLE public.sessions ALTER COLUMN key ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.sessions_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.unfinished_upgrade (
    bytes bigint
);
INSERT INTO public.acp_adapter_format VALUES (2);
INSERT INTO public.agent_sessions VALUES ('scripted_ae98391c401074f5', 'scripted-agent', 'ffb304816a109031');
INSERT INTO public.agent_sessions VALUES ('scripted_3063b1e987c877c7', 'scripted-agent', 'ffb304816a109031');
INSERT INTO public.agent_sessions VALUES ('scripted_9180a67900ae3cea', 'scripted-agent', 'ffb304816a109031');
INSERT INTO public.checkpoints VALUES (1, '@work', 1, 40, '\x7b227475726e223a312c227475726e5374617274223a6e756c6c2c22636f6d6d616e6473223a5b5d2c22617369646573223a7b7d2c22736574746c6564536571223a34307d', 3429149089);
INSERT INTO public.checkpoints VALUES (1, '@surface', 1, 40, '\x7b2267656e65726174696f6e223a302c227370616e73223a5b5b372c33395d5d2c22657874656e6461626c65223a747275657d', 4229827237);
INSERT INTO public.checkpoints VALUES (1, '@bindings', 1, 40, '\x7b2234633534363035372d343031382d343635662d623761632d356332316438653332323237223a7b22736571223a31312c226167656e74223a2273637269707465642d6167656e74222c226167656e7453657373696f6e223a2273637269707465645f61653938333931633430313037346635222c226d616368696e65223a2266666233303438313661313039303331222c227468726f756768223a362c227475726e73223a5b5b362c34305d5d2c22636f6e74657874223a6e756c6c7d7d', 48038767);
INSERT INTO public.checkpoints VALUES (1, '@choices', 1, 40, '\x7b2273637269707465642d6167656e74223a7b226d6f64656c223a7b2276616c7565223a226c61726765222c2270726576696f7573223a22736d616c6c222c226d616368696e65223a2266666233303438313661313039303331227d7d7d', 2526707985);
INSERT INTO public.checkpoints VALUES (1, 'todos', 1, 40, '\x5b7b22636f6e74656e74223a2246696e64207468652072616365222c22737461747573223a2270656e64696e67222c227072696f72697479223a226d656469756d227d2c7b22636f6e74656e74223a224164642061206c6f636b222c22737461747573223a2270656e64696e67222c227072696f72697479223a226d656469756d227d5d', 629079481);
INSERT INTO public.checkpoints VALUES (1, 'title', 1, 40, '\x227468696e6b204fc3b920657374206c6520e7abb6e590883f22', 1979897377);
INSERT INTO public.checkpoints VALUES (1, '@titleAuthor', 1, 40, '\x2266616c6c6261636b22', 1909322675);
INSERT INTO public.checkpoints VALUES (1, 'plan', 1, 40, '\x7b22616374697665223a66616c73652c2277616e746564223a6e756c6c7d', 1658981709);
INSERT INTO public.checkpoints VALUES (1, 'goal', 1, 40, '\x7b22676f616c223a7b226964223a22676f616c2d64363265383933372d373063652d346563332d383839652d346334363863333833346663222c227265766973696f6e223a312c226f626a656374697665223a2253686970206974222c227068617365223a22616374697665222c226d6178476f616c526f756e6473223a3235367d2c22726f756e647353746172746564223a302c22637265617465644174223a313739383332383539393233342c22757064617465644174223a313739383332383539393233347d', 270545737);
INSERT INTO public.checkpoints VALUES (1, 'permissions', 1, 40, '\x2261736b22', 3519404218);
INSERT INTO public.checkpoints VALUES (1, 'requestHeader', 1, 40, '\x7b22636f6e666967223a7b2270726f7669646572223a2273637269707465642d6167656e74222c226d6f64656c223a226c61726765222c226f7074696f6e73223a7b226d6f6465223a2264656661756c74227d7d7d', 4076236374);
INSERT INTO public.checkpoints VALUES (1, 'requestContext', 1, 40, '\x7b2270726f7669646572223a2273637269707465642d6167656e74222c226d6f64656c223a226c61726765222c22636f6e7465787457696e646f77223a323030307d', 524537084);
INSERT INTO public.checkpoints VALUES (1, 'usage', 1, 40, '\x7b2275736564223a31302c2273697a65223a323030307d', 3515238004);
INSERT INTO public.checkpoints VALUES (1, 'status', 1, 40, '\x7b227475726e223a312c2272756e6e696e67223a66616c73652c227175657374696f6e73223a307d', 3425594806);
INSERT INTO public.checkpoints VALUES (1, '@context', 1, 40, '\x7b227374796c65223a2242652062726965662e227d', 4126145570);
INSERT INTO public.checkpoints VALUES (2, '@work', 1, 69, '\x7b227475726e223a332c227475726e5374617274223a6e756c6c2c22636f6d6d616e6473223a5b22636d642d36633336356530303836393434313139225d2c22617369646573223a7b7d2c22736574746c6564536571223a36397d', 1062948201);
INSERT INTO public.checkpoints VALUES (2, '@surface', 1, 69, '\x7b2267656e65726174696f6e223a312c227370616e73223a5b5b35362c35365d2c5b36302c36385d5d2c22657874656e6461626c65223a747275657d', 2410382273);
INSERT INTO public.checkpoints VALUES (2, '@bindings', 1, 69, '\x7b2261333566376164312d393263392d346262612d623965352d353733613763353230656162223a7b22736571223a36342c226167656e74223a2273637269707465642d6167656e74222c226167656e7453657373696f6e223a2273637269707465645f39313830613637393030616533636561222c226d616368696e65223a2266666233303438313661313039303331222c227468726f756768223a35392c227475726e73223a5b5b35392c36395d5d2c22636f6e74657874223a7b2274657874223a2252756e74696d6520636f6e746578742c20696e20706c616365206f6620616e7920676976656e206265666f72653a5c6e5c6e54686520676f616c206f6620746869732073657373696f6e3a20536869702069745c6e5c6e42652062726965662e222c22636f6e6669726d6564223a747275657d7d7d', 1998220281);
INSERT INTO public.checkpoints VALUES (2, '@choices', 1, 69, '\x7b2273637269707465642d6167656e74223a7b226d6f64656c223a7b2276616c7565223a226c61726765222c2270726576696f7573223a22736d616c6c222c226d616368696e65223a2266666233303438313661313039303331227d2c22406d6f6465223a7b2276616c7565223a22706c616e222c2270726576696f7573223a2264656661756c74222c226d616368696e65223a2266666233303438313661313039303331227d7d7d', 3328851438);
INSERT INTO public.checkpoints VALUES (2, 'todos', 1, 69, '\x5b7b22636f6e74656e74223a2246696e64207468652072616365222c22737461747573223a2270656e64696e67222c227072696f72697479223a226d656469756d227d2c7b22636f6e74656e74223a224164642061206c6f636b222c22737461747573223a2270656e64696e67222c227072696f72697479223a226d656469756d227d5d', 3387964242);
INSERT INTO public.checkpoints VALUES (2, 'title', 1, 69, '\x22412066726f7a656e2073657373696f6e22', 2248555347);
INSERT INTO public.checkpoints VALUES (2, '@titleAuthor', 1, 69, '\x227573657222', 3259103496);
INSERT INTO public.checkpoints VALUES (2, 'plan', 1, 69, '\x7b22616374697665223a747275652c2277616e746564223a6e756c6c7d', 1054514223);
INSERT INTO public.checkpoints VALUES (2, 'goal', 1, 69, '\x7b22676f616c223a7b226964223a22676f616c2d64363265383933372d373063652d346563332d383839652d346334363863333833346663222c227265766973696f6e223a312c226f626a656374697665223a2253686970206974222c227068617365223a22616374697665222c226d6178476f616c526f756e6473223a3235367d2c22726f756e647353746172746564223a302c22637265617465644174223a313739383332383539393233342c22757064617465644174223a313739383332383539393233347d', 1098924587);
INSERT INTO public.checkpoints VALUES (2, 'permissions', 1, 69, '\x22726561642d6f6e6c7922', 659000967);
INSERT INTO public.checkpoints VALUES (2, 'requestHeader', 1, 69, '\x7b22636f6e666967223a7b2270726f7669646572223a2273637269707465642d6167656e74222c226d6f64656c223a226c61726765222c226f7074696f6e73223a7b226d6f6465223a22706c616e227d7d7d', 2380369001);
INSERT INTO public.checkpoints VALUES (2, 'requestContext', 1, 69, '\x7b2270726f7669646572223a2273637269707465642d6167656e74222c226d6f64656c223a226c61726765222c22636f6e7465787457696e646f77223a323030307d', 1717127646);
INSERT INTO public.checkpoints VALUES (2, 'usage', 1, 69, '\x7b2275736564223a31302c2273697a65223a323030307d', 2919610624);
INSERT INTO public.checkpoints VALUES (2, 'status', 1, 69, '\x7b227475726e223a332c2272756e6e696e67223a66616c73652c227175657374696f6e73223a307d', 1773810463);
INSERT INTO public.checkpoints VALUES (2, '@context', 1, 69, '\x7b227374796c65223a2242652062726965662e227d', 2401571500);
INSERT INTO public.links VALUES (1, 0, 52, 1);
INSERT INTO public.links VALUES (2, 0, 68, 2);
INSERT INTO public.loose_rows VALUES (2, 68, 0, 1798328599348, 'assistant/message', '\x7b22736571223a36382c2274696d65223a313739383332383539393334382c2274797065223a22617373697374616e742f6d657373616765222c2264617461223a7b227475726e223a332c2273746570223a312c226d657373616765223a7b226964223a2263373161323232662d386238622d346162372d383939632d623531313462653564363465222c22726f6c65223a22617373697374616e74222c22636f6e74656e74223a5b7b2274797065223a2274657874222c2274657874223a224120706c616e2e227d5d2c22736f75726365223a7b226b696e64223a226d6f64656c222c2270726f7669646572223a2273637269707465642d6167656e74222c226d6f64656c223a226c61726765227d7d7d2c22737572666163654f70223a22617070656e64227d', NULL, 678973011);
INSERT INTO public.loose_rows VALUES (2, 69, 0, 1798328599348, 'turn/end', '\x7b22736571223a36392c2274696d65223a313739383332383539393334382c2274797065223a227475726e2f656e64222c2264617461223a7b227475726e223a332c22726561736f6e223a7b226b696e64223a22636f6d706c65746564227d2c2264656c697665726564223a7b2262696e64696e67223a2261333566376164312d393263392d346262612d623965352d353733613763353230656162222c2266726f6d223a35392c2268616e6465644f766572223a747275657d7d7d', NULL, 118830116);
INSERT INTO public.loose_rows VALUES (2, 70, 0, 1798328599356, 'command/done', '\x7b22736571223a37302c2274696d65223a313739383332383539393335362c2274797065223a22636f6d6d616e642f646f6e65222c2264617461223a7b22636f6d6d616e644964223a22636d642d36633336356530303836393434313139222c226b696e64223a2273756363657373227d7d', NULL, 515296046);
INSERT INTO public.loose_rows VALUES (1, 52, 0, 1798328599376, 'acp/update', '\x7b22736571223a35322c2274696d65223a313739383332383539393337362c2274797065223a226163702f757064617465222c2264617461223a7b22757064617465223a7b2273657373696f6e557064617465223a22746f6f6c5f63616c6c222c22746f6f6c43616c6c4964223a2263616c6c5f33386363353365336530306161653964222c226b696e64223a2265786563757465222c227469746c65223a224275696c64222c22737461747573223a22696e5f70726f6772657373222c22726177496e707574223a7b227469746c65223a224275696c64227d7d7d7d', NULL, 3378404183);
INSERT INTO public.loose_rows VALUES (1, 53, 0, 1798328599376, 'tool/call', '\x7b22736571223a35332c2274696d65223a313739383332383539393337362c2274797065223a22746f6f6c2f63616c6c222c2264617461223a7b227475726e223a322c2273746570223a312c2263616c6c4964223a2263616c6c5f33386363353365336530306161653964222c226e616d65223a224275696c64222c22617267756d656e7473223a227b5c227469746c655c223a5c224275696c645c227d222c22746f6f6c43616c6c223a7b227469746c65223a224275696c64222c22746f6f6c43616c6c4964223a2263616c6c5f33386363353365336530306161653964222c226b696e64223a2265786563757465222c22737461747573223a22696e5f70726f6772657373222c22726177496e707574223a7b227469746c65223a224275696c64227d7d7d7d', NULL, 4030182107);
INSERT INTO public.loose_rows VALUES (1, 54, 1, 1798328599376, 'acp/update', '\x7b2273657373696f6e557064617465223a226167656e745f6d6573736167655f6368756e6b222c22636f6e74656e74223a7b2274797065223a2274657874222c2274657874223a22776f726b696e67227d7d', NULL, 2530408986);
INSERT INTO public.packs OVERRIDING SYSTEM VALUE VALUES (1, '\x25e9e09a0000000000000000330000000000000097010000c608000028b52ffd60a4026d0c007617411c60a5d9010320d2d65a7cd9340bca81040040bd9a7ef4ebaca3a8020337003c003a00d574815bcea2bc7011e7a0302d5900cb70e27db9a3f573b54fc7fd1ca5aba3ababb3bb45ef2d87927b6d87133fc309849e8ebef667180212768db54243468017ca06e481e9ca8900d3a3631b3963ad5c61ad8c18ca35a1b0ab913469390d818483c21c700aca8b4ca8312444909ed214ca4b73fbd6f64aed194b77ec4bedd5a6efdaaff6f6eed80e279812b80b4840e624303549473a60a661c4820d0ea8302294097d2495e971c0c21c73760704f1dc49eba43ff6b7e8ce7dd91ead3d4afbc4f6cda5abdd2bf793f67bd05753576dbf5cfaa274a5daf7a13795fece3a3be8ef043820300242ac293dc9ce83d2c0567ba6aa2e6c2681e203c0e201ca40650344026a9b218480972280868430e5640862c607115a75e5c03fd1b402bbdeec0f9c152040af5a2c7c07f26068cb213a292f39e68d23edc9888c0a73406bea4924a743443b9235fcf096a7e8e15bd81a5e0d39da0d440f8fc0e897938b56221843a0093cbf4cb5d30228b52ffd605e35e545006a63b81133604b920712046105843c49c2ccc0965fff6fbf9cd4926d6b889865e41e4c5060d2c861dbb6f92b776b774964f1b31789a2200e0f0110010d01ad515a7173b41b5c52130040d2fae78cf4c5342a148a36014a7f67df0fb24a228be21aa5e98db083c7b18208ed0d08a282a312352b7cf1cdb8c009d7cb18d79b0fd74fc62ce6c9f86ea1cbaa89c63f4fcf0f6195349d1fe27a632a208ca8fc3abaf6678eb04d906d3c606477cc507e55a25e6b907e75cfb0f79cc9451f74c18db2825e7f3cf074ef4d789ee8268a009734098ddad03b36be8a88e804d4b7d9495f4035ea91d817db3d5fbf56ec88df174fe85a24a2da6392355f5a84ec39b55edb98fe78fca1236c213e438cec4ff438844ad4f3143f54a318d7eefd5a258bfe866c9e5a356aa251be9daa44fdb4b83115fb3ec355a31e92d82a89cd49a944f7a2645aa3fe61b74a58a32cbc5613014eba0f611949e27aaa38fdf4074ad7a624ddc8419b4e7dfff1bde82cf8a02f5817b8dc3299e5ca571869854a850c6b0cce265f94ef141e30ceb9f791363795359d71565516b8626370310a5ba032a113db021fb7db5eabfd9fc8eb53d5280d610b8133c4b0f552ff8662eb8f2c7c86d231dd791eaf8c8446690bff60dbadd0afa3a2f7210862f0d36b8eb44a26449480bff84092707d17f4f774e881e75d30c65c622d4577e198f8499e282590929f9eaf4d9034a6ffd89a3c1948dbd24f0eed77a113b3dce1c09185f48ded2051ff9c1e8cf75dbcf4f0cf5bdfc5000c193c6cd0f021fd93b6fec4a10383e4b8b6b1272424eac190816e618b93932d27ab5c1e1f5c0a75e2a25556e65cbad6ff503001ee48b8a47cbe1c49e16275bed51665a19151f7a284a392c83faf159e3bc2d4cea76c71f82609873c3e2fa6e010fc3c0424262444c5914a739c2d0b5bef9d5c8b337041f6de5a18039b377768b78ffc5054d462d1a8c582355921858c91ec31d52d0eef8801c4f38ed80234ce904235aab11d9af85149e49fd78fd746659c33026d9bf560fc8b8cefb3b92ae98a55c6b52c112e4917b81ca732ae3da93fbbc844a37604dd0510cfdbb78107e3c8c4beff881e3ee7deac72512a750c85e7f1a990c9415283240661ffce1c85cb12e5a2ad39ab4d05ae7ff88b31b352e71ffaad55b2af6f6db5f64569c904fbcc24a2267043437e1f19d7fc1b72ea0bb28ce88192b68d9dbe01e12eeea2f98ceb07f097f78e81532e74d5b6c8c51a858bf928d7631e6414e81cf39a52217c8c6b353a8cb32655e4522aa3704d7fa630f998e54187dc05e35a47c690c74605d2ef687ec4a7b5b33b6ed4988971f193083ce7b8e31687fe9b4bfac70519874b46169764b031c629ce2d0f4660875ed7c993b6cd8eb0e3493bb4a7ed0d484afae687c08c940824014d03b77c865854249e8b97640c4a7f8e9c5259de8b11a606ef441d2c0f32f72fe05c1381cfae42c814874d39e593ce1ff351de100ce8d3eb8d07ce353f847d9eaa24c220fd47ddfb6feeb9081754de97ab0e97f2245db5bac9e4942f4ae62f58ad230c7d56c0464130bd36c28e784496fe63db8c6d8694cd1005a670694f918ec7fa3e81cfa891254388464444240549413107d1840421e62484e70112e0d22088c124c618430c318c114226901119110944449224496b1ee914d6a0784b17803d3c9165502feb550966d5407b036901333fd6e1f7088860c3a7eeba28c8b04e253f2e8ac23e94248d62ea56bcaca7f8f4e916782a04c9e390de3642cf0236cc36eef0c1a13196043a592ead225fc52e167e93aa342b1295b011f7b0c37312fbde420982666bdb73e9a8a82a36a98fcbf1ba9db83eb09c2901c705ef3d9f10e4c10a84550981ee1be474f1521e6c21ae684ba49db8d9ed309a62a40be14963f376e501c621690a48a3a3b55ccf76cfa93299d0c9b873a4a8f14f0da3a619e1c0dea547c23b089d87ccdcbb455f0106e1094fbaef414461589e80bf643bdc23dad256ff882d90f63eb516f35f3eccd6cff9c80f0114696a2c0b72f91584eeb36d86fcd022d4f500523e0540fe85d73aea396a8d8e097c81dea840ba6ae02f02f41a87c1d49563f4648ab273ff60251ee10ef8717b9193d63cd8c5a912e047711b1e2aedcb01c95b88a3c477a46d18180c1c1ac196cda1b6161b93689d14a296101fdf2a69b3011b7195e96d6804a1230ab9f2415cc891e79a0fb2a73edb683b86b2e292b797e16eba7ade40dc3af216c471a2f6d6a75cd577a5649ce8496aeb5695f871fa1561008e02e9963164152743be10835928a5963f2a7006e2b6c7e81f0ea220c489cf3e305260364f8a4d401edd62c366e0e3f1385a3507ca756ecc4a423f57e35307a808d8a81d92752fc4985717a37cac14f51e1422b89c6379c8a626ae084d0ffc115205445ef0b3c3b72116d327443e8a9582d8049c8fd0b0a4c1b535f102a2a03d5623304a133efdc8786ad64c1b4f4499f1d413f77e2b205d6f44d2b8dcc2b14502b35f4321b0841068904ae9edc381739b6f3c0102627e2be19d0b09ebbe4dc54b7d932002a5188205285b2cea52ba7a743b8efd810024eb89e12f78e921228f8ee141ba6cc40505b686c0f500ca47fbda12ac4a62b8ecdceb473fa2510d318a27909d64820ed6062d7a571c1edd23a39cdcee864de10cedf5917390f053731062c39904139652ca29c15dd97de293be0548fbe7c20c7b59706c9c250d218bebfcaf7ee95da38719acf16514dd61e614d1c396d060a2daec255ac5e4086c8013cabaeb029c40af466fbc605240fd0afe4761f4e5eb2fb3383f4887c27183bd976fea41506b27013e9d0814e647c0d38aabdf2a39d637b350294e95a2c4e4598bf8bb7326bd411e04925525d2e2a48311ef89d3dd2ace21bea627af21eca01157a73913b08044260f8f4bd422a1d87f281adb29d80a30bbf2c3941e18551636cfaa678bcfaed41b1074f6d4977633974022e8e6d49141a256886797a42722d4c0a11fc4107aa40008f2d437981c8d82c6d3e2bd1510c0d3094c9d93ea8e26470a77d28ca5b4f943923f4723d9ce318e605d1638b2919b126c80e5e3fc18032fbc36d0243f82452088ae74aab0269e705822b97227822cc63641681b0d87e62025ad9355fa5601', '\x2e809e280d000000000000003200000000000000720000006d01000028b52ffd60450045030052c71315a027e9c461cdcf49fdf012da76932de54215803802e7d8914ee43a6ec747f9552f7904385537d667fdd8a9ca7c260886625038000a8282301f429cce5a8a91162947f321e9613e658d3bef76d19808003130292f65aea909bc0adb626eae38e5b2cb8a1228b52ffd608b131d0b0002c5121990270f1b259e04a588649bfdfea110dc38c8940476f5ac0007ffc4f0fa51a512e0a06416b9674cf616a57344805a065ecc291bd78bb05d6be5efc02c603a78092d0cffa4255bf331d98265a8406d5228b41b604211a921a1791200621447b1344b11102244102182908008101188181122213906e7c36a6a4de4a5a9c57ed02344a30eca5f86ddc6fe6b60961fed8d637d2076fb1328cf2d0d2183defee34f9f8538f93b23a7dae04b6e6841291239af9e5833612b447aaea21549e5d8b9b0777b32220135c37d2b0990b901355dc895b2520bda31af5e0083a86791e40a8c31efe3cb677fc705a46a21ccfbccdf7081426d669e23f043200b78829daa2b10fc140085df9e66b246ce3690bdf28f9857eea027050f14995d13680733845f5335d2279d854a76be42571f60a4e0e7ccc269b871b583373e1b536e809459c74ca5126ed59005267c46c8f539c720b8669ae946845c98f46b067c536e84155e04');
INSERT INTO public.packs OVERRIDING SYSTEM VALUE VALUES (2, '\xa87f7e8000000000000000004200000000000000ee010000340b000028b52ffd600e04250f00469a471c6025d6014368b9d0e27ad42508270800801ac74da48442340441d0053d0046003f00f09902e1c26c696641cf070be14217070c28cc7c3d70025ffd5c6dd36ffa39d2f3613f5f3efa1e1d5d9de9b696d8326b4b87133fc3893d7f9ff4671802496c65228bec8820ae300884733e37e521a533de017021b6e13ac04cd9cb4047641ed33c7848d9d249d989892d97e8a6342f2ef34163f05c4061100707c285b744633c972433fb85f8eda4abb36f47bf961e21bd527ca69e901e295f933eadaf76a6743861c0c43c8728b1a7e20cd751e95938258150e96896794402030de328da6801e98e04d14e3a27e5f5b3f427ad4a7bf88ce9595b947435f4a69aee19bb2afd26fdb29e957e313e523d623facd7b34f0b1d2d7d627c5d3e42ebda024ea8c19141c821129a149491b406200242a0b2f31280e27114868c63c620144c443361d2d2f2ac560392017296aaa9500091b7a08fcc8a02657086e320c96019e950551a2fa523cbd7d1d62b25e4c640ca7635a652402d4537e0834054254c44d43841eccb17d01c846799a966182243d7863ff074a7ae79fb11285418cec47c523cc8be31f0f4edc314e152c8461845e722e6bf3a5d2304e402b3f8904e33dcdb74ba5a06bca084e6bac7eb341040221ee697c1981f74eb39b767f855859f4865bf4d28b52ffd60172c5559006a7cd41534504d92071033b36c2b0231331a73e1d7ff47fbe524bbb7ed1fcdda66eff986a4c0e8017c8270dc956cb9424a697f74a7ccccac27580151014f0117d23fb68364fd737a30deb7f112c43f6f7d1b02346c00d1814388f44fdafa93870f0cd2c4751edb6242a21e0c15e824938e56b61c6de8f2f9e08a9699cb36b461cea96bfd1086d216a5193747bb419996000092d65f6ba42fb6335a28da12d6fecebe1f64955cc8e816a5ed8db083c771020cda1f1085054625aa36f0cd57a78415aea773ae571faeaf4c59caa3f39db4cb51168b7fae9e1fc22a693a3fc5f547654078a1f2ebe83a5f73849d04398f078eec8e1dcaaf4ad46b0dda6fdc2bec3d677459885d70a3ccb0d721105cdd7b149e27ba498c70499bb0a80dfdc4c6978161ba88e69dcca427a016f554ec8b9d5d5fbf666c0cbf2faed0b58b0bd51ea3acb96c13b2c734cd751ed5218f4374841d8acf9023fb133d4ea112f5bcc510b528c775f67ead92657f434eae5a2dca6251beddaa447d75f0a332f67d87ab453d54b155329ba3344ef72655daa21ee26c95b0455d78ad2c02f3bd36d750bb6643e79272c245ad848b611ac5b547f5677761b1a81d417741c4f3f65de0c1f8c262df87440f9f73af3654c6c63aa5c2f37865d0e422a945128bb07f67ce4229275db63566b51ae1fa87bf98521bcbfc43bfb54af6f5ad1dad5dc69650709e9a5c280bfcd0905f48c64dfe0db9f505398ee88192761e3bfd03c26ddcc6f21937cfa4fb148e23555c4f0d4e5ffd81d27552926ee4a055a679fff3bdc92cf8a02fd848b89caccaf2f80d9cb681b1810a6b0cd646dfa4ef151e28ceb9f7d33657e3aaae30ab8912aed9185c4a6412c60a99d9247cdcd9ce75b4ff1379f3562d4a43d8a1c0197238cdb5fe0fc6d61f5df80ce94475e679bc51262c4a5ff807dbd90cfd7a2a7b1f8220065fbdc9915609850b15f1171b4815ae6fc3feae0e4170bd0dc6984baca5e836262a7e92276b2552f2d5f37510248ded3f4e933c1548dbb19f26b4df864ecaf289091c05509420d183d8aa7dc75026be65636496d22654962261d3be3a748fbd19b1b5431df4d73c9fb636f62006ccd8eb3a79d2ceb223cc78d213dad3f64724257df35360474a12296269e0e46788cd58f15cbc286390fa6368a551be37274c0bdec93a900f2af733e0dc2489cfae81904586555ae9a3ce9ff251de140cecdbeb0f08ce4d7e0ae779ab920b06ed3febde7f73cf4db8607c5fae71b8e2a376358dab8c56fa26553e83a37584a1cf0cb8a808b6d791b0314022c73e643b193b19524e8e30b085b2bd48199fcd7b67285c943e5f0cb570b1a6bed564947632ebdeac605472f1cf6b85eb8eb075ea5b261dbea9c2238fd78b2b78043f8f4485c58419191a1be34c4ab6de3bbaa42b7041f6de924c81cd9b4f687720f9a11955a3b1a8468335da400b9942d9531a271dde118388e78d6147689c21865ad4633b54f1a3928b7f5e3fde2c2ae39c0f6867590fc62f69fe5e7cb6d9567d4de6722ea5b2a84c054ad9a2f4afef9d31aa4867b351c69fb958157f4a5cf129b39c61e0a2d5d1d5ac2b4d7cfee063383980ba26191a9d7148ad375fb435baa08370b907e37ac650f79afaa2a3f14af803d1d620a47232f651be2a9f9b15f9293e69e87f225564bcb5f378ec8828c05c5c76cede4834cab74aed3b29eb7291cdd5c807d74fc816b596c5dae47331cafa4ea1cffeb36f290ee76acfe092cf2a8c9241f760649aaac829a353be2ee6295dcc53e07a15be151fa3b2bae862d29ef47e478ae09bb6931ed549f99d27fba798eebfb6fe58f6ba828d6f8b4a5594599549bf314fb2e7d1d9e80c6b96ad1625b3980825b3984215774646f66244c424c7751e8fed44f4759df04daf23a488ddfc93b493e4dfdb213a49f67a4ada2389ded723e9f154911d028934e4e2841dc93e11ae29c2153b619d2eae018272a8428c94298546444444342928d401b2091a8a63612027363e1280f22488b120c718430c318c1142888888cc880432236d328c01f89123c93a56ced0da5dceb1ac11229bcd41120281e5c4a4d9e951491c20c455a61cc152b98ce7d8637a47f33a8ccf053b431123355924f8da619a92a996caa8abb073c7c6cd5bad73203fbce4411c58811ad08d2db63e1c112c503bf2d068cb5d915885769aa900ad18117e633eda1702f9a89f0ee8d519b1805e68fb6a1819423dfe382d9f434f20e44177e1bff409cd47d82470c09503ef7c68143ce0f10695f18cd34f95055d6495f6a7122730090dae29230b972c1066c2d0217adfa4481a4d2c361ea2a8d99d79a2dbef532a1a76b0afe5d8319f15f74eb1113b274cc1ddda6c3c66889103eb80b42592b0f66fc7032851975277a18bd4d619b719ae45dfd6a62a47c9247c68ebeeec72954354032100d9d50fc91e9cf0fa32584f613cc1ee699800a73d4cfe1fe4b6aaa80a2d06d45bf123202fee45dfd347fcd426292828e742463784f5598b68f38451ab2c53ea05009a32a36701070ca6a3890cd21346aa576a20ee7c1f8a5698e76946d5dee03f3a4edbc2b9218ad97ed242a19ff8dc128f68968e54b95a48293b04cc48718180844c65736ec8634f036ae4758ed334da0e6f9a59c559a9e5464c48f775363882cfd08fb114a0f3a2d62aac2a9cb6f07959e97d555bc1157170702023fe3e03284dba616dbb998e37dd059a746339dadfc5881218c694fc31cdbd110951ae6d221ca17c72de9c018b7bf324a27f6583224da2bdef87848a51e0846747db08caf3fe1c69c249a3e370bbdea2e7840a5d1161de392424f01fc0a346cce17cb54bf4c03b34400f73dcef891e050ca793619ae8417c612a25ea5f720ed823c6d2007a04f085285ce2c5444e63b55a4d1ff98440615b6359a2185f4a741f90cd18e02d12550feb2052c053bf6049072fa2d67d992f2d90a10205b681a408d030909469158fd1c014cbe87e961217e118fc908e9143af3187e054bcf0f37143f4a5fd1ce267d3234a8cf2d726046074b0355b2e43988331a5406b4628a4847df456f53905f882d67dd88670841690fecaa8e142191f3d07cc6e3ebb61767c92c2cdcbfed034fd30c7f79c3b19da084244ad5b6e72f3de8dc87af443d1165795c63e2df460003305b4590d05b793fdf78467168ca42d5b0518f1dc0693f218170ad75378fbc1fc37e3705212029cee56b5a329d3c7ec683e1c88583e831b91fcb251f901d200b0d598c8c41b92e2550756bee5a2f01b8548991b221fc5d4dc2ab2c1819f929a5b2480b51db84d63897df2f9a38053d030c10144c36c0c7aac4938c95fed698cc0e44c92e407baa3260ced704223c6b39e58f63b0629c488e14786105e16a9e13d4c8a324828ae419ea577181c1dd0bca613d0914d59a5fc5c0558357931afa824010aa57c3c09f04c2cb425bc7abe3b00fdd100c0f004c7ebd62c1771b9c3c261b28d27830240a36ebd9cf888fa2dd19d2458869d07f8d11809541da7e21659c94c18296db851cfc6c8c37aa41498aabb8f1542d37e2ea282f422356312f39ec95860c94ff13b9c77ddb7eefcf63af2cff58cdf5ae878414afa472caef85f57c2b1c60fabd4b8ef2775e102158d60436df0aeb621bd56013881c07502ac9bfb8083e82769ea5e3817104641e029044292ea374bdc6d748e829905dbf61cfb0e414a45f238cd0984e98f52a685bbaa55d4d43723897e5c5b882279646d34dc0d8eeabccb3b57594c927464f27082c7c557bb7ae57030d331d134e9a0a1d50fc08453209928aea318d2480af4cf057a5b1420035052993d45b3a3d6c27ea1faa3f439497dda3adc9e20e84d2320d003b135756f045115c2b1b3c9d304758c903dc488bcc6041010f5e7306d094a659e46aaad3981044e3fb53e55799a1ca940a54677455e3f10fe133c527c721646b0c325dbd4089edc4950c4e00c4506a02effc49218886b816de3ee5765ce840ed46e65573c2832ae195303af0cb491668183f4d859679456', '\xa05610590d000000000000004300000000000000760000003301000028b52ffd605a0065030092471415b025e90232b02c263771d0c86e7b6f29b15f301006e7b45c6552a6e376bcca8f7acb457042dd489ff5632744e6f330201882a3003802c6401335396b51582995e2683e9c2497f9143752dd79b789c60409002518fa0db6d594b9a7130c2184162372e529975d569428b52ffd60f6084d09005244101690d90115dd1d126b37e5a2918b1629fe4534ce85381cb1ac1e4e84dc60e345cdb355ec59eefd2192077589b9d6bf3a5b68be1a2402c487cafba904997a7d240152a8504f2a858d31704291a921193b12e070301a434994611886e041c81823dc0892c00890113041d370511fdbf5001b1836ddf11d5434baa434c88cb3b1eae26bc64d4819084ead08dbe19f5557ff3d46c7292e49e94a5a00770983b97f5146f7f9c7c787c8b282be36043ca5131338dc2548c0a89f5d08d74118b3414a376ae3d247be2321fcb0e398eaa7ba56e41c2ca0094c361ac49d80d8675b1a2f0a672dd7ccd5bd45749200c6339881e93d74105385c3b8a5220d527348b80a1f2468cb502e52a9a5869d7d9580ab2a01f186787845475f256195150215481d8ca186399eb31d01');
INSERT INTO public.search_documents VALUES (1, 3, 1798328599232, '''/go'' ''al'' ''goa'' ''hip'' ''ip'' ''it'' ''l'' ''oal'' ''p'' ''shi'' ''t''');
INSERT INTO public.search_documents VALUES (1, 5, 1798328599238, '''(ac'' ''):'' '':'' ''act'' ''al'' ''cti'' ''e):'' ''goa'' ''hip'' ''ip'' ''it'' ''ive'' ''l'' ''oal'' ''p'' ''shi'' ''t'' ''tiv'' ''ve)''');
INSERT INTO public.search_documents VALUES (1, 7, 1798328599241, ''','' ''-7'' ''.'' ''0'' ''00'' ''000'' ''10'' ''200'' ''3'' ''7'' ''?'' ''a'' ''a-7'' ''ace'' ''act'' ''ad'' ''add'' ''age'' ''am'' ''ang'' ''ask'' ''ay'' ''ce,'' ''cha'' ''ck'' ''com'' ''cte'' ''d'' ''dd'' ''dit'' ''don'' ''dos'' ''e'' ''e,'' ''e.'' ''ead'' ''eam'' ''ed'' ''edi'' ''es'' ''est'' ''fil'' ''fin'' ''ge'' ''han'' ''he'' ''hin'' ''ile'' ''ind'' ''ink'' ''it'' ''k'' ''ka-'' ''kka'' ''l'' ''le'' ''loc'' ''m'' ''mpa'' ''nd'' ''ne.'' ''nge'' ''nk'' ''not'' ''ock'' ''odo'' ''okk'' ''ol'' ''omp'' ''one'' ''ool'' ''os'' ''ote'' ''où'' ''pac'' ''quo'' ''rac'' ''rea'' ''s'' ''sag'' ''say'' ''sk'' ''st'' ''str'' ''t'' ''ted'' ''tes'' ''the'' ''thi'' ''tod'' ''too'' ''tre'' ''uok'' ''usa'' ''y'' ''ù'' ''合?'' ''競合?''');
INSERT INTO public.search_documents VALUES (1, 8, 1798328599241, '''?'' ''e'' ''est'' ''hin'' ''ink'' ''k'' ''le'' ''nk'' ''où'' ''st'' ''t'' ''thi'' ''ù'' ''合?'' ''競合?''');
INSERT INTO public.search_documents VALUES (1, 17, 1798328599256, '''0'' ''1'' ''2'' ''?'' ''e'' ''est'' ''le'' ''où'' ''st'' ''t'' ''w0'' ''w1'' ''w2'' ''ù'' ''合?'' ''競合?''');
INSERT INTO public.search_documents VALUES (1, 22, 1798328599256, '''-7'' ''7'' '':'' ''a-7'' ''ad'' ''d'' ''don'' ''e'' ''e:'' ''ead'' ''es'' ''he'' ''ka-'' ''kka'' ''ne:'' ''not'' ''okk'' ''one'' ''ote'' ''quo'' ''rea'' ''s'' ''tes'' ''the'' ''uok''');
INSERT INTO public.search_documents VALUES (1, 28, 1798328599263, '''a'' ''ang'' ''cha'' ''e'' ''fil'' ''ge'' ''han'' ''ile'' ''le'' ''nge''');
INSERT INTO public.search_documents VALUES (1, 39, 1798328599268, '''.'' ''all'' ''ddo'' ''don'' ''e.'' ''edd'' ''llo'' ''low'' ''ne.'' ''one'' ''owe'' ''wed''');
INSERT INTO public.search_documents VALUES (1, 41, 1798328599273, '''/re'' ''a'' ''ame'' ''e'' ''en'' ''ena'' ''ess'' ''fro'' ''ion'' ''me'' ''n'' ''nam'' ''on'' ''oze'' ''ren'' ''roz'' ''ses'' ''sio'' ''ssi'' ''zen''');
INSERT INTO public.search_documents VALUES (1, 42, 1798328599274, '''a'' ''en'' ''ess'' ''fro'' ''ion'' ''n'' ''on'' ''oze'' ''roz'' ''ses'' ''sio'' ''ssi'' ''zen''');
INSERT INTO public.search_documents VALUES (1, 43, 1798328599276, ''':'' ''a'' ''ame'' ''d'' ''ed'' ''en'' ''ena'' ''ess'' ''fro'' ''ion'' ''med'' ''n'' ''nam'' ''o:'' ''on'' ''oze'' ''ren'' ''roz'' ''ses'' ''sio'' ''ssi'' ''to:'' ''zen''');
INSERT INTO public.search_documents VALUES (1, 44, 1798328599278, '''-on'' ''/pe'' ''ad-'' ''d-o'' ''ead'' ''erm'' ''ion'' ''iss'' ''ly'' ''mis'' ''nly'' ''ns'' ''onl'' ''ons'' ''per'' ''rea'' ''rmi'' ''s'' ''sio'' ''ssi'' ''y''');
INSERT INTO public.search_documents VALUES (1, 46, 1798328599282, '''-on'' ''.'' '':'' ''a'' ''abo'' ''ad-'' ''age'' ''and'' ''ask'' ''at'' ''bou'' ''box'' ''d-o'' ''dbo'' ''e'' ''ead'' ''ent'' ''erm'' ''ern'' ''ese'' ''et'' ''gen'' ''gov'' ''hat'' ''he'' ''his'' ''ion'' ''is'' ''iss'' ''ks'' ''ly'' ''ly.'' ''mis'' ''ndb'' ''nly'' ''not'' ''ns'' ''ns:'' ''nt'' ''onl'' ''ons'' ''ot'' ''out'' ''ove'' ''ox.'' ''per'' ''pre'' ''rea'' ''res'' ''rmi'' ''rns'' ''s'' ''s:'' ''san'' ''set'' ''sio'' ''sks'' ''ssi'' ''t'' ''t:'' ''the'' ''thi'' ''ut:'' ''ver'' ''wha'' ''x.'' ''y'' ''y.''');
INSERT INTO public.search_documents VALUES (1, 48, 1798328599362, '''-to'' ''.'' ''a'' ''ait'' ''art'' ''ay'' ''bui'' ''chu'' ''cut'' ''d'' ''e'' ''ecu'' ''exe'' ''g'' ''hun'' ''ild'' ''ing'' ''it'' ''k.'' ''kin'' ''l'' ''ld'' ''lon'' ''ng'' ''nk.'' ''ol'' ''ong'' ''ool'' ''ork'' ''rki'' ''rt-'' ''say'' ''sta'' ''t'' ''t-t'' ''tar'' ''te'' ''too'' ''uil'' ''unk'' ''ute'' ''wai'' ''wor'' ''xec'' ''y''');
INSERT INTO public.search_documents VALUES (1, 51, 1798328599376, '''.'' ''a'' ''chu'' ''g'' ''hun'' ''k.'' ''lon'' ''ng'' ''nk.'' ''ong'' ''unk''');
INSERT INTO public.search_documents VALUES (2, 3, 1798328599232, '''/go'' ''al'' ''goa'' ''hip'' ''ip'' ''it'' ''l'' ''oal'' ''p'' ''shi'' ''t''');
INSERT INTO public.search_documents VALUES (2, 5, 1798328599238, '''(ac'' ''):'' '':'' ''act'' ''al'' ''cti'' ''e):'' ''goa'' ''hip'' ''ip'' ''it'' ''ive'' ''l'' ''oal'' ''p'' ''shi'' ''t'' ''tiv'' ''ve)''');
INSERT INTO public.search_documents VALUES (2, 7, 1798328599241, ''','' ''-7'' ''.'' ''0'' ''00'' ''000'' ''10'' ''200'' ''3'' ''7'' ''?'' ''a'' ''a-7'' ''ace'' ''act'' ''ad'' ''add'' ''age'' ''am'' ''ang'' ''ask'' ''ay'' ''ce,'' ''cha'' ''ck'' ''com'' ''cte'' ''d'' ''dd'' ''dit'' ''don'' ''dos'' ''e'' ''e,'' ''e.'' ''ead'' ''eam'' ''ed'' ''edi'' ''es'' ''est'' ''fil'' ''fin'' ''ge'' ''han'' ''he'' ''hin'' ''ile'' ''ind'' ''ink'' ''it'' ''k'' ''ka-'' ''kka'' ''l'' ''le'' ''loc'' ''m'' ''mpa'' ''nd'' ''ne.'' ''nge'' ''nk'' ''not'' ''ock'' ''odo'' ''okk'' ''ol'' ''omp'' ''one'' ''ool'' ''os'' ''ote'' ''où'' ''pac'' ''quo'' ''rac'' ''rea'' ''s'' ''sag'' ''say'' ''sk'' ''st'' ''str'' ''t'' ''ted'' ''tes'' ''the'' ''thi'' ''tod'' ''too'' ''tre'' ''uok'' ''usa'' ''y'' ''ù'' ''合?'' ''競合?''');
INSERT INTO public.search_documents VALUES (2, 8, 1798328599241, '''?'' ''e'' ''est'' ''hin'' ''ink'' ''k'' ''le'' ''nk'' ''où'' ''st'' ''t'' ''thi'' ''ù'' ''合?'' ''競合?''');
INSERT INTO public.search_documents VALUES (2, 17, 1798328599256, '''0'' ''1'' ''2'' ''?'' ''e'' ''est'' ''le'' ''où'' ''st'' ''t'' ''w0'' ''w1'' ''w2'' ''ù'' ''合?'' ''競合?''');
INSERT INTO public.search_documents VALUES (2, 22, 1798328599256, '''-7'' ''7'' '':'' ''a-7'' ''ad'' ''d'' ''don'' ''e'' ''e:'' ''ead'' ''es'' ''he'' ''ka-'' ''kka'' ''ne:'' ''not'' ''okk'' ''one'' ''ote'' ''quo'' ''rea'' ''s'' ''tes'' ''the'' ''uok''');
INSERT INTO public.search_documents VALUES (2, 28, 1798328599263, '''a'' ''ang'' ''cha'' ''e'' ''fil'' ''ge'' ''han'' ''ile'' ''le'' ''nge''');
INSERT INTO public.search_documents VALUES (2, 39, 1798328599268, '''.'' ''all'' ''ddo'' ''don'' ''e.'' ''edd'' ''llo'' ''low'' ''ne.'' ''one'' ''owe'' ''wed''');
INSERT INTO public.search_documents VALUES (2, 41, 1798328599273, '''/re'' ''a'' ''ame'' ''e'' ''en'' ''ena'' ''ess'' ''fro'' ''ion'' ''me'' ''n'' ''nam'' ''on'' ''oze'' ''ren'' ''roz'' ''ses'' ''sio'' ''ssi'' ''zen''');
INSERT INTO public.search_documents VALUES (2, 42, 1798328599274, '''a'' ''en'' ''ess'' ''fro'' ''ion'' ''n'' ''on'' ''oze'' ''roz'' ''ses'' ''sio'' ''ssi'' ''zen''');
INSERT INTO public.search_documents VALUES (2, 43, 1798328599276, ''':'' ''a'' ''ame'' ''d'' ''ed'' ''en'' ''ena'' ''ess'' ''fro'' ''ion'' ''med'' ''n'' ''nam'' ''o:'' ''on'' ''oze'' ''ren'' ''roz'' ''ses'' ''sio'' ''ssi'' ''to:'' ''zen''');
INSERT INTO public.search_documents VALUES (2, 44, 1798328599278, '''-on'' ''/pe'' ''ad-'' ''d-o'' ''ead'' ''erm'' ''ion'' ''iss'' ''ly'' ''mis'' ''nly'' ''ns'' ''onl'' ''ons'' ''per'' ''rea'' ''rmi'' ''s'' ''sio'' ''ssi'' ''y''');
INSERT INTO public.search_documents VALUES (2, 46, 1798328599282, '''-on'' ''.'' '':'' ''a'' ''abo'' ''ad-'' ''age'' ''and'' ''ask'' ''at'' ''bou'' ''box'' ''d-o'' ''dbo'' ''e'' ''ead'' ''ent'' ''erm'' ''ern'' ''ese'' ''et'' ''gen'' ''gov'' ''hat'' ''he'' ''his'' ''ion'' ''is'' ''iss'' ''ks'' ''ly'' ''ly.'' ''mis'' ''ndb'' ''nly'' ''not'' ''ns'' ''ns:'' ''nt'' ''onl'' ''ons'' ''ot'' ''out'' ''ove'' ''ox.'' ''per'' ''pre'' ''rea'' ''res'' ''rmi'' ''rns'' ''s'' ''s:'' ''san'' ''set'' ''sio'' ''sks'' ''ssi'' ''t'' ''t:'' ''the'' ''thi'' ''ut:'' ''ver'' ''wha'' ''x.'' ''y'' ''y.''');
INSERT INTO public.search_documents VALUES (2, 47, 1798328599301, '''.'' ''/co'' ''act'' ''ay'' ''com'' ''ct'' ''e'' ''gis'' ''he'' ''ist'' ''mpa'' ''omp'' ''pac'' ''say'' ''st.'' ''t'' ''t.'' ''the'' ''y''');
INSERT INTO public.search_documents VALUES (2, 49, 1798328599303, ''','' ''.'' '':'' ''alo'' ''and'' ''ans'' ''ant'' ''ary'' ''as'' ''at'' ''ati'' ''att'' ''ay'' ''but'' ''cid'' ''con'' ''cou'' ''d'' ''dec'' ''ded'' ''don'' ''e'' ''e,'' ''e:'' ''eci'' ''ed'' ''eft'' ''er'' ''er,'' ''ers'' ''es'' ''fil'' ''fro'' ''ft.'' ''g'' ''gis'' ''go'' ''h'' ''hat'' ''he'' ''hin'' ''his'' ''ide'' ''ile'' ''ing'' ''ion'' ''is'' ''ist'' ''ith'' ''ld'' ''lef'' ''les'' ''lon'' ''ls,'' ''m'' ''mar'' ''mat'' ''mma'' ''n'' ''nd'' ''ne,'' ''ne:'' ''ng'' ''no'' ''not'' ''nsw'' ''nts'' ''nve'' ''o'' ''ols'' ''om'' ''on'' ''one'' ''onv'' ''ool'' ''oth'' ''ou'' ''oul'' ''p'' ''r'' ''r,'' ''rom'' ''rsa'' ''ry'' ''ry.'' ''s'' ''s,'' ''sat'' ''say'' ''se'' ''ser'' ''so'' ''st.'' ''sum'' ''swe'' ''t'' ''t.'' ''ter'' ''th'' ''tha'' ''the'' ''thi'' ''tio'' ''too'' ''ts,'' ''tte'' ''u'' ''uld'' ''um'' ''umm'' ''up'' ''use'' ''ut'' ''ver'' ''wan'' ''was'' ''wer'' ''wha'' ''wit'' ''y'' ''y.'' ''you''');
INSERT INTO public.search_documents VALUES (2, 54, 1798328599311, '''.'' ''e'' ''gis'' ''he'' ''ist'' ''st.'' ''t.'' ''the''');
INSERT INTO public.search_documents VALUES (2, 56, 1798328599317, '''.'' '':'' ''a'' ''ar:'' ''ary'' ''ati'' ''con'' ''e'' ''ers'' ''f'' ''far'' ''gis'' ''he'' ''ion'' ''ist'' ''mar'' ''mma'' ''n'' ''nve'' ''o'' ''of'' ''on'' ''onv'' ''r:'' ''rsa'' ''ry'' ''sat'' ''so'' ''st.'' ''sum'' ''t.'' ''the'' ''tio'' ''umm'' ''ver'' ''y''');
INSERT INTO public.search_documents VALUES (2, 57, 1798328599320, ''','' ''.'' ''act'' ''age'' ''and'' ''ary'' ''com'' ''cte'' ''d'' ''d.'' ''e'' ''ed.'' ''eep'' ''ent'' ''eps'' ''ery'' ''es'' ''eve'' ''fro'' ''g.'' ''gen'' ''goe'' ''he'' ''hin'' ''his'' ''ing'' ''is'' ''ist'' ''kee'' ''m'' ''mar'' ''mma'' ''mpa'' ''n'' ''nd'' ''ng.'' ''nt'' ''oes'' ''om'' ''omp'' ''on'' ''ory'' ''pac'' ''ps'' ''rom'' ''ry'' ''ry,'' ''ryt'' ''s'' ''sto'' ''sum'' ''t'' ''ted'' ''the'' ''thi'' ''tor'' ''umm'' ''ver'' ''y'' ''y,'' ''yth''');
INSERT INTO public.search_documents VALUES (2, 58, 1798328599323, '''.'' ''/pl'' ''a'' ''an'' ''an.'' ''ay'' ''lan'' ''n'' ''n.'' ''pla'' ''say'' ''y''');
INSERT INTO public.search_documents VALUES (2, 60, 1798328599325, '''.'' ''a'' ''an.'' ''ay'' ''lan'' ''n.'' ''pla'' ''say'' ''y''');
INSERT INTO public.sessions OVERRIDING SYSTEM VALUE VALUES (2, 'c93596d9-392a-44f7-a47c-b0f303881910', '/project', 1798328599286, 1798328599356, 'A frozen session', 1, '04f28311-4d52-40c5-ab24-dae027cea62c', 47, 0, 'scripted-agent', NULL, NULL, -1, '[]', '{}', 0);
INSERT INTO public.sessions OVERRIDING SYSTEM VALUE VALUES (1, '04f28311-4d52-40c5-ab24-dae027cea62c', '/project', 1798328599203, 1798328599376, 'A frozen session', 1, NULL, 0, 0, 'scripted-agent', NULL, NULL, 0, '[]', '{}', 0);
SELECT pg_catalog.setval('public.packs_id_seq', 2, true);
SELECT pg_catalog.setval('public.sessions_key_seq', 2, true);
ALTER TABLE ONLY public.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (session, key);
ALTER TABLE ONLY public.deleted_sessions
    ADD CONSTRAINT deleted_sessions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.loose_rows
    ADD CONSTRAINT events_pkey PRIMARY KEY (session, seq);
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (session, seq);
ALTER TABLE ONLY public.packs
    ADD CONSTRAINT packs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_id_key UNIQUE (id);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (key);
CREATE INDEX agent_sessions_by_id ON public.agent_sessions USING hash (id);
CREATE INDEX documents_by_pack ON public.search_documents USING btree (pack);
CREATE INDEX hidden_sessions ON public.sessions USING btree (key) WHERE (stage <> 0);
CREATE INDEX links_by_pack ON public.links USING btree (pack);
CREATE INDEX search_index ON public.search_documents USING gin (trigrams);
CREATE INDEX sessions_by_cwd ON public.sessions USING btree ("right"(cwd, 200), updated, key) WHERE (listed = 1);
CREATE INDEX sessions_by_folder ON public.sessions USING btree (folder, updated, key) WHERE (listed = 1);
CREATE INDEX sessions_by_name ON public.sessions USING hash (name);
CREATE INDEX sessions_by_time ON public.sessions USING btree (updated, key) WHERE (listed = 1);
CREATE INDEX settled_events ON public.loose_rows USING btree (session, seq) WHERE (type <> 'acp/update'::text);
ALTER TABLE ONLY public.checkpoints
    ADD CONSTRAINT checkpoints_session_fkey FOREIGN KEY (session) REFERENCES public.sessions(key);
ALTER TABLE ONLY public.loose_rows
    ADD CONSTRAINT events_session_fkey FOREIGN KEY (session) REFERENCES public.sessions(key);
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_pack_fkey FOREIGN KEY (pack) REFERENCES public.packs(id);
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_session_fkey FOREIGN KEY (session) REFERENCES public.sessions(key);
ALTER TABLE ONLY public.search_documents
    ADD CONSTRAINT search_documents_pack_fkey FOREIGN KEY (pack) REFERENCES public.packs(id) ON DELETE CASCADE;
