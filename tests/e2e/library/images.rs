//! `glebe_image`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use glebe_lab::{Effect, Fault};
use rustix::process::Signal;
use serde_json::json;

use super::{MIB, UNPROTECTED, id_of, reimport, resource, sha256, write_file, write_iso, write_qcow2};
use crate::interrupts::interrupted;
use crate::support::{Client, Project, vm};

fn image(name: &str, body: &str) -> String {
    resource("image", name, &format!("alias = \"{name}\"; {body}"))
}

fn os(body: &str) -> String {
    image("os", &format!("source = \"os.qcow2\"; {body}"))
}

fn iso(body: &str) -> String {
    resource("image", "tools", &format!(r#"source = "tools.iso"; {UNPROTECTED}; {body}"#))
}

#[track_caller]
fn assert_holds(project: &Project, address: &str, file: &std::path::Path) {
    let content = project.lab.disk_content(&id_of(project, address)).unwrap();
    assert_eq!([content.sha256.as_str(), project.stored(address)["sha256"].as_str().unwrap()], [&sha256(file); 2]);
}

with_both_clients! {
    fn each_format_arrives_whole_on_each_kind_of_storage(project) {
        let files = [
            ("qcow2", "1GiB", write_qcow2(project, "qcow2.img", 1)),
            ("raw", "20MiB", write_file(project, "raw.img", 20 * MIB, &[(MIB, &vec![7; 9 * MIB])])),
            ("iso", "64KiB", write_iso(project, "iso.img")),
        ];
        let cases = || files.iter().flat_map(|file| ["data1", "data2"].map(|domain| (file, domain)));
        let declare = |((format, ..), domain): (&(&str, &str, _), &str)| {
            image(&format!("{format}_{domain}"), &format!(r#"source = "{format}.img"; storage_domain = "{domain}"; {UNPROTECTED}"#))
        };
        project.apply(&cases().map(declare).collect::<String>());
        for ((format, size, file), domain) in cases() {
            let address = format!("glebe_image.{format}_{domain}");
            assert_holds(project, &address, file);
            let (state, disk) = (project.stored(&address), project.lab.get(&format!("/disks/{}", id_of(project, &address))));
            // Block storage comes in extents.
            let size = if domain == "data2" && *format != "qcow2" { "128MiB" } else { size };
            assert_eq!([&state["format"], &state["size"], &state["storage_domain"]], [*format, size, domain]);
            assert_eq!([&disk["status"], &disk["content_type"]], ["ok", if *format == "iso" { "iso" } else { "data" }]);
        }
        // Two pieces of data for each qcow2 and each raw file, and one for each ISO: no zeroes went as data.
        let requests = project.lab.journal().requests();
        assert_eq!(requests.iter().filter(|request| request.method == "PUT" && request.path.starts_with("/images/")).count(), 10);
        project.destroy().succeeds();
        assert_eq!(project.lab.disk_names(), [""; 0]);
    }

    fn an_image_follows_its_file_and_is_never_overwritten(project) {
        let file = write_qcow2(project, "os.qcow2", 1);
        let (hash, placed) = (sha256(&file), os(r#"storage_domain = "data1""#));
        assert_eq!(project.plan_of("glebe_image.os", &placed).sentences(), ["live: upload image `os`"]);
        project.run("apply saved").succeeds();
        let path = format!("/disks/{}", id_of(project, "glebe_image.os"));
        project.lab.act("PUT", &path, json!({ "alias": "other" }));
        project.lab.act("POST", &format!("{path}/move"), json!({ "storage_domain": { "name": "data2" } }));
        assert_eq!(project.plan_of("glebe_image.os", &placed).sentences().len(), 2);
        project.run("apply saved").succeeds();

        std::fs::remove_file(&file).unwrap();
        project.assert_settled();
        project.refuses(&image("os", r#"source = "typo.qcow2""#)).says("typo.qcow2 does not exist").points_at("source");
        write_qcow2(project, "os.qcow2", 2);
        project.refuses(&placed).says("is not the file that was uploaded").says(&hash).points_at("source");
        project.refuses(&os(&format!("sha256 = {:?}", sha256(&file)))).says("never overwritten").points_at("sha256");
        let pinned = os(&format!("sha256 = {:?}", hash.to_uppercase()));
        project.configure(&pinned).run("plan -detailed-exitcode").succeeds().says("has changed");

        write_qcow2(project, "os.qcow2", 1);
        project.configure(&placed);
        reimport(project, "glebe_image.os", "os");
        project.run("plan -replace=glebe_image.os").fails().says("delete-protected");
        project.run("plan -destroy").fails().says("delete-protected");
        write_qcow2(project, "os.qcow2", 2);
        project.run("plan").fails().says("is not the file that was uploaded");
        project.run("taint glebe_image.os").succeeds();
        project.run("plan").fails().says("terraform untaint");

        project.lab.act("DELETE", &path, json!(null));
        project.run("plan").fails().says("delete-protected, and was not found").says("terraform state rm");
        project.run("state rm glebe_image.os").succeeds();
        project.apply(&placed).says("1 added, 0 changed, 0 destroyed");
        assert_holds(project, "glebe_image.os", &file);
    }

    fn an_iso_goes_into_a_drive_and_can_only_be_moved(project) {
        let file = write_iso(project, "tools.iso");
        let with = |body: &str| iso(body) + &vm("cdrom = glebe_image.tools.id");
        project.apply(&with(r#"alias = "tools""#));
        assert_holds(project, "glebe_image.tools", &file);
        assert_eq!(project.lab.disk_names(), ["boot@db", "data@db", "tools"]);
        project.refuses(&with(r#"alias = "other""#)).says("lets an ISO be moved").points_at("alias");
        project.apply(&with(r#"alias = "tools""#).replace(UNPROTECTED, ""));
        reimport(project, "glebe_image.tools", "tools");
        assert_holds(project, "glebe_image.tools", &file);
    }

    fn an_engine_that_knows_no_timeout_policy_takes_an_upload(project) {
        let file = write_qcow2(project, "os.qcow2", 1);
        project.lab.faults().add(Fault::error(400, "For correct usage, see").method("POST").path("/imagetransfers"));
        project.apply(&os(""));
        assert_holds(project, "glebe_image.os", &file);
    }

    fn a_file_that_cannot_be_uploaded_is_a_plan_error(project) {
        let whole = std::fs::read(write_qcow2(project, "whole", 1)).unwrap();
        write_file(project, "cut", MIB, &[(0, &whole[..MIB])]);
        write_file(project, "backed", whole.len(), &[(0, &whole), (15, &[200])]);
        write_file(project, "packed", 100, &[(0, b"\xfd7zXZ\0")]);
        write_file(project, "vmware", 512, &[(0, b"KDMV")]);
        let sources = ["cut", "backed", "packed", "vmware", "absent"].map(|name| image(name, &format!("source = {name:?}")));
        let others = [
            image("folder", r#"source = ".""#),
            image("bare", ""),
            image("forged", &format!(r#"source = "whole"; sha256 = "{}""#, "0".repeat(64))),
            image("lost", r#"source = "whole"; storage_domain = "dat1""#),
        ];
        let output = project.refuses(&(sources.concat() + &others.concat())).points_at("source").points_at("sha256");
        let faults = ["cut is truncated", "needs a backing file", "an archive (xz)", "a VMDK image", "absent cannot be read",
            "not a regular file", "it has no `source`", "does not match `sha256`", "Did you mean `data1`"];
        faults.into_iter().fold(output, |output, fault| output.says(fault));
        project.refuses(&os(r#"sha256 = "abc""#)).says("not 64 hexadecimal digits");
        let disk = resource("disk", "os", r#"alias = "os"; size = "1GiB""#);
        project.refuses(&(image("os", r#"source = "whole""#) + &disk)).says("another resource creates one of that alias too");
    }

    fn a_failed_upload_leaves_nothing_and_tells_no_ticket(project) {
        let file = write_qcow2(project, "os.qcow2", 1);
        let access = project.lab.access();
        // This account may not list transfers, and must clear up all the same.
        project.lab.log_in_as(&access.user_name, &access.user_password);
        project.lab.faults().add(Fault::new(Effect::DropRequest).method("PUT").path("/images/").skip(1).always());
        let mut apply = project.configure(&os("")).command("apply -auto-approve");
        let output = crate::support::Output::of(apply.env("TF_LOG", "trace")).fails();
        let requests = project.lab.journal().requests();
        let ticket = requests.iter().find_map(|request| request.path.strip_prefix("/images/")).unwrap();
        output.says("no answer from the image service").says("The unfinished image was removed").omits(&ticket[..36]);
        assert_eq!(project.lab.disk_names(), [""; 0]);

        // The first address is refused, and the second one does.
        project.lab.faults().clear();
        let refusal = project.lab.faults().add(Fault::error(403, "no").method("OPTIONS"));
        project.apply(&os(""));
        assert!(refusal.fired());
        assert_holds(project, "glebe_image.os", &file);
    }
}

#[test]
fn an_iso_that_was_killed_on_its_way_is_never_taken_for_whole() {
    let cuts = [
        ("POST", "/disks", 0),
        ("POST", "/disks", 1),
        ("GET", "/imagetransfers", 0),
        ("PUT", "/images/", 0),
        ("POST", "/finalize", 0),
    ];
    for (method, path, index) in cuts {
        let project = &Project::new(Client::Tofu);
        let (file, image) = (write_iso(project, "tools.iso"), iso(r#"alias = "tools""#));
        project.configure(&image);
        let hold = Fault::new(Effect::Hold).method(method).path(path).skip(index);
        interrupted(project, "apply -auto-approve", hold, Signal::KILL).unwrap();
        project.run("import glebe_image.tools tools").fails();
        project.refuses(&vm(r#"cdrom = "tools""#)).points_at("cdrom");
        project.apply(&image);
        assert_eq!(project.lab.disk_names(), ["tools"], "{method} {path} {index}");
        assert_holds(project, "glebe_image.tools", &file);
    }
}

#[test]
fn an_upload_is_left_alone_by_another_state() {
    for image in [os(""), iso(r#"alias = "tools""#)] {
        let project = &Project::new(Client::Tofu);
        write_qcow2(project, "os.qcow2", 1);
        write_iso(project, "tools.iso");
        project.configure(&image);
        if image.contains("tools") {
            // This leaves only the other state's flag.
            let hold = Fault::new(Effect::Hold).method("POST").path("/disks");
            interrupted(project, "apply -auto-approve -state=other", hold, Signal::KILL).unwrap();
        }
        let hold = Fault::new(Effect::Hold).method("PUT").path("/images/");
        interrupted(project, "apply -auto-approve", hold, Signal::KILL).unwrap();
        project.run("plan -state=other").fails().says("another state or a zone is making it");
        project.apply(&image);
    }
}

#[test]
fn an_image_comes_from_a_url_only_with_its_hash() {
    let project = &Project::new(Client::Tofu);
    let file = write_qcow2(project, "os.qcow2", 1);
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, bytes) = (server.local_addr().unwrap(), std::fs::read(&file).unwrap());
    let (asked, requests) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
            let (status, body) = match head[0].split([' ', '?']).nth(1).unwrap() {
                "/latest" => ("302 Found\r\nLocation: /mirror", &[][..]),
                "/mirror" => ("200 OK", &bytes[..]),
                "/page" => ("200 OK", &b"<html>"[..]),
                _ => ("404 Not Found", &[][..]),
            };
            asked.send(()).unwrap();
            write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
            stream.write_all(body).unwrap();
        }
    });
    let from = |path: &str, more: &str| {
        image("os", &format!(r#"source = "http://{address}/{path}?key=s3cret"; storage_domain = "data1"; {more}"#))
    };
    let pinned = format!("sha256 = {:?}", sha256(&file));
    project.refuses(&from("latest", "")).says("URL needs `sha256`");
    for (path, words) in [("gone", "/gone cannot be fetched"), ("page", "/page does not match `sha256`")] {
        project.configure(&from(path, &pinned)).try_apply().fails().has_one_error().says(words);
        assert_eq!(project.lab.disk_names(), [""; 0]);
    }
    project.apply(&from("latest", &pinned));
    assert_holds(project, "glebe_image.os", &file);
    assert_eq!(requests.try_iter().count(), 4);
}
