import io
import json
import stat

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from pointuq_edge.web.guard import kept_token
from pointuq_edge.web.server import make_app

TETRAHEDRON = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nvt 0 0\nvt 1 0\nvt 0 1\n"
TETRAHEDRON += "usemtl paint\nf 1/1 3/2 2/3\nf 1/1 2/2 4/3\nf 1/1 4/2 3/3\nf 2/1 3/2 4/3\n"


def teach_files(client, files, **fields):
    return client.post("/api/teach/files", data={"name": "part", **fields}, files=[("files", each) for each in files])


@pytest.mark.parametrize("host", ["127.0.0.1:8765", "localhost:9000", "LOCALHOST", "[::1]:8765", "[::1]"])
def test_local_names_are_answered_on_any_forwarded_port(client, host):
    assert client.get("/api/classes", headers={"host": host}).json() == []


@pytest.mark.parametrize("host", ["rebound.example:8765", "127.0.0.1.example", "localhost.example:80", "", "[::2]"])
@pytest.mark.parametrize("path", ["/", "/api/live", "/api/backup"])
def test_a_rebound_name_reads_nothing(client, host, path):
    assert client.get(path, headers={"host": host}).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "http://127.0.0.1:3000"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_another_sites_page_neither_reads_nor_changes(client, robot, teapots, headers):
    robot.enroll("teapot", teapots[:1])
    for method, path in [("POST", "/api/undo"), ("GET", "/api/classes"), ("OPTIONS", "/api/undo")]:
        response = client.request(method, path, headers=headers)
        assert response.status_code == 403 and "access-control-allow-origin" not in response.headers
    assert robot.classes() == ["teapot"]
    assert client.post("/api/undo", headers={"origin": "http://127.0.0.1:8765"}).is_success and not robot.classes()


def test_another_site_may_link_to_the_page_but_not_frame_it(client):
    link = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    assert "frame-ancestors 'none'" in client.get("/", headers=link).headers["content-security-policy"]
    assert client.get("/", headers=link | {"sec-fetch-dest": "iframe"}).status_code == 403
    assert client.get("/api/backup", headers=link).status_code == 403


def test_with_a_token_nothing_is_answered_without_it(station):
    client = TestClient(make_app(station, token="secret"), "http://robot.example:8765")
    for path in ("/", "/js/main.js", "/openapi.json", "/api/classes", "/api/classes?token=", "/?token=sécret"):
        assert client.get(path).status_code == 401
    assert client.get("/api/classes", headers={"authorization": "Bearer secre"}).status_code == 401
    assert client.get("/api/classes", headers={"authorization": "Bearer secret"}).is_success
    assert "HttpOnly; SameSite=Strict" in client.get("/?token=secret").headers["set-cookie"]
    assert client.get("/api/classes").is_success
    assert client.get("/api/classes", headers={"origin": "http://robot.example:3000"}).status_code == 403


def test_the_token_is_kept_for_its_owner_alone(store):
    token, file = kept_token(store), store.with_name("store.db.token")
    assert len(token) >= 22 and kept_token(store) == token and stat.S_IMODE(file.stat().st_mode) == 0o600
    file.unlink()
    assert kept_token(store) != token


def test_a_body_over_the_limit_is_refused_whether_or_not_it_states_its_length(client):
    refusal = teach_files(client, [("big.ply", bytes(4 * 2**20))])
    assert refusal.status_code == 413 and "4 MB" in refusal.json()["error"]
    start = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.db"\r\n\r\n'
    form = {"content-type": "multipart/form-data; boundary=x"}
    assert client.post("/api/restore", content=iter([start, bytes(5 * 2**20)]), headers=form).status_code == 413
    assert client.post("/api/teach", json={"name": "x" * 2**17}).status_code == 413


@pytest.mark.parametrize("name", ["../part.obj", "/tmp/part.obj", "..", "a/b.obj", "x" * 300, "metadata.yaml", "a.bag"])
def test_an_upload_cannot_choose_its_place_or_be_a_bag(client, robot, name):
    assert teach_files(client, [(name, TETRAHEDRON)]).status_code == 400 and not robot.classes()


def test_no_field_and_no_address_names_a_file(client, tmp_path):
    (camera := tmp_path / "camera.json").write_text('{"fx": 500, "fy": 500, "cx": 320, "cy": 240}')
    refusal = client.post("/api/detect", data={"intrinsics": str(camera)}, files={"files": ("a.png", b"")})
    assert "FX,FY,CX,CY" in refusal.json()["error"]
    assert client.get("/%2e%2e/server.py").status_code == 404


def obj_with_texture(image):
    return [("part.obj", f"mtllib part.mtl\n{TETRAHEDRON}"), ("part.mtl", f"newmtl paint\nmap_Kd {image}\n")]


def gltf_with_texture(image):
    import trimesh

    mesh = trimesh.load_mesh(io.StringIO(TETRAHEDRON), "obj")
    mesh.visual = trimesh.visual.TextureVisuals(mesh.visual.uv, image=Image.new("RGB", (4, 4)))
    files = trimesh.exchange.gltf.export_gltf(mesh.scene(), embed_buffers=True)
    return [("part.gltf", json.dumps(json.loads(files["model.gltf"]) | {"images": [{"uri": str(image)}]}))]


@pytest.mark.parametrize("mesh", [obj_with_texture, gltf_with_texture])
def test_a_mesh_gets_its_texture_from_the_upload_and_never_from_the_server(client, robot, tmp_path, mesh):
    def is_red(name):
        return all(seen.rgb is not None and (seen.rgb == (250, 0, 0)).all() for _, seen in robot.observations(name))

    Image.new("RGB", (4, 4), (250, 0, 0)).save(private := tmp_path / "private.png")
    assert teach_files(client, mesh(private)).is_success and not is_red("part")
    robot.forget("part")
    assert teach_files(client, [*mesh(private), ("private.png", private.read_bytes())]).is_success and is_red("part")
